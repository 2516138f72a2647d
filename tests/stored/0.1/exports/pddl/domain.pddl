; Edit freely: rulekit reads this file as a model, and comments change no rule. To plan:
;   fast-downward.py domain.pddl problem.pddl --search "astar(blind())"
; names: robot = "Robot", grun = "Grün", go = "GO"

(define (domain model)
  (:requirements
    :strips :typing :negative-preconditions :disjunctive-preconditions :existential-preconditions
    :conditional-effects :derived-predicates)
  (:types robot gate coin rk-int rk-symbol)
  (:constants n0 n1 n2 n3 - rk-int grun - rk-symbol)
  (:predicates
    (owns ?x - robot ?y - coin)
    (robot-at-0 ?o - robot ?v - rk-int)
    (robot-at-1 ?o - robot ?v - rk-int)
    (robot-step-0 ?o - robot ?v - rk-int)
    (robot-step-1 ?o - robot ?v - rk-int)
    (robot-paint ?o - robot ?v - rk-symbol)
    (gate-at-0 ?o - gate ?v - rk-int)
    (gate-at-1 ?o - gate ?v - rk-int)
    (gate-paint ?o - gate ?v - rk-symbol)
    (gate-open ?o - gate)
    (coin-at-0 ?o - coin ?v - rk-int)
    (coin-at-1 ?o - coin ?v - rk-int)
    (shut ?r - robot)
    (rk-go-applies ?r - robot)
    (rk-go-new-at0 ?r - robot ?new - rk-int)
    (rk-go-new-at1 ?r - robot ?new - rk-int)
    (rk-turn-new-step0 ?r - robot ?new - rk-int)
    (rk-turn-new-step1 ?r - robot ?new - rk-int)
    (rk-unlock-applies ?r - robot ?g - gate)
    (rk-take-applies ?c - coin ?r - robot)
    (rk-sum ?a ?b ?c - rk-int)  ; c = a + b
    (rk-less ?a ?b - rk-int)  ; a < b
    (rk-reached ?v - rk-int)  ; An effect stored v. The goal forbids the ends of the tables.
  )

  ; define shut(r: Robot) = exists g: gate (g.at = r.at + r.step and not g.open)
  (:derived (shut ?r - robot)
    (exists (?g - gate ?r-at0 ?r-step0 ?v ?r-at1 ?r-step1 ?v-2 - rk-int)
      (and
        (robot-at-0 ?r ?r-at0)
        (robot-step-0 ?r ?r-step0)
        (rk-sum ?r-at0 ?r-step0 ?v)
        (gate-at-0 ?g ?v)
        (robot-at-1 ?r ?r-at1)
        (robot-step-1 ?r ?r-step1)
        (rk-sum ?r-at1 ?r-step1 ?v-2)
        (gate-at-1 ?g ?v-2)
        (not (gate-open ?g)))))

  ; not shut(r) and r.at[0] + r.step[0] in {0, 1, 2, 3}
  (:derived (rk-go-applies ?r - robot)
    (and
      (not (shut ?r))
      (or
        (exists (?r-step0 ?v - rk-int)
          (and (robot-step-0 ?r ?r-step0) (rk-sum ?v ?r-step0 n0) (robot-at-0 ?r ?v)))
        (exists (?r-step0 ?v - rk-int)
          (and (robot-step-0 ?r ?r-step0) (rk-sum ?v ?r-step0 n1) (robot-at-0 ?r ?v)))
        (exists (?r-step0 ?v - rk-int)
          (and (robot-step-0 ?r ?r-step0) (rk-sum ?v ?r-step0 n2) (robot-at-0 ?r ?v)))
        (exists (?r-step0 ?v - rk-int)
          (and (robot-step-0 ?r ?r-step0) (rk-sum ?v ?r-step0 n3) (robot-at-0 ?r ?v))))))

  ; ?new = r.at[0] + r.step[0]
  (:derived (rk-go-new-at0 ?r - robot ?new - rk-int)
    (exists (?r-at0 ?r-step0 - rk-int)
      (and (robot-at-0 ?r ?r-at0) (robot-step-0 ?r ?r-step0) (rk-sum ?r-at0 ?r-step0 ?new))))

  ; ?new = r.at[1] + r.step[1]
  (:derived (rk-go-new-at1 ?r - robot ?new - rk-int)
    (exists (?r-at1 ?r-step1 - rk-int)
      (and (robot-at-1 ?r ?r-at1) (robot-step-1 ?r ?r-step1) (rk-sum ?r-at1 ?r-step1 ?new))))

  (:action go
    :parameters ()
    :precondition (and)
    :effect (and
      ; rule GO for r: Robot
      ;   if not shut(r) and r.at[0] + r.step[0] in {0, 1, 2, 3}
      ;   then r.at += r.step
      (forall (?r - robot ?new - rk-int)
        (when (and (rk-go-applies ?r) (rk-go-new-at0 ?r ?new))
          (and (robot-at-0 ?r ?new) (rk-reached ?new))))
      (forall (?r - robot ?old - rk-int)
        (when (and (rk-go-applies ?r) (robot-at-0 ?r ?old)) (not (robot-at-0 ?r ?old))))
      (forall (?r - robot ?new - rk-int)
        (when (and (rk-go-applies ?r) (rk-go-new-at1 ?r ?new))
          (and (robot-at-1 ?r ?new) (rk-reached ?new))))
      (forall (?r - robot ?old - rk-int)
        (when (and (rk-go-applies ?r) (robot-at-1 ?r ?old)) (not (robot-at-1 ?r ?old))))))

  ; ?new = -r.step[0]
  (:derived (rk-turn-new-step0 ?r - robot ?new - rk-int)
    (exists (?r-step0 - rk-int) (and (robot-step-0 ?r ?r-step0) (rk-sum ?new ?r-step0 n0))))

  ; ?new = -r.step[1]
  (:derived (rk-turn-new-step1 ?r - robot ?new - rk-int)
    (exists (?r-step1 - rk-int) (and (robot-step-1 ?r ?r-step1) (rk-sum ?new ?r-step1 n0))))

  (:action turn
    :parameters ()
    :precondition (and)
    :effect (and
      ; rule turn for r: Robot
      ;   then r.step := -r.step, r.paint := "Grün"
      (forall (?r - robot ?new - rk-int)
        (when (rk-turn-new-step0 ?r ?new) (and (robot-step-0 ?r ?new) (rk-reached ?new))))
      (forall (?r - robot ?old - rk-int) (when (robot-step-0 ?r ?old) (not (robot-step-0 ?r ?old))))
      (forall (?r - robot ?new - rk-int)
        (when (rk-turn-new-step1 ?r ?new) (and (robot-step-1 ?r ?new) (rk-reached ?new))))
      (forall (?r - robot ?old - rk-int) (when (robot-step-1 ?r ?old) (not (robot-step-1 ?r ?old))))
      (forall (?r - robot) (robot-paint ?r grun))
      (forall (?r - robot ?old - rk-symbol)
        (when (robot-paint ?r ?old) (not (robot-paint ?r ?old))))))

  ; g.paint = r.paint and g.at[0] > r.at[0]
  (:derived (rk-unlock-applies ?r - robot ?g - gate)
    (exists (?r-paint - rk-symbol ?g-at0 ?r-at0 - rk-int)
      (and
        (robot-paint ?r ?r-paint)
        (gate-paint ?g ?r-paint)
        (gate-at-0 ?g ?g-at0)
        (robot-at-0 ?r ?r-at0)
        (rk-less ?r-at0 ?g-at0))))

  (:action unlock
    :parameters ()
    :precondition (and)
    :effect (and
      ; rule unlock for r: Robot, g: gate
      ;   if g.paint = r.paint and g.at[0] > r.at[0]
      ;   then g.open := true
      (forall (?r - robot ?g - gate) (when (rk-unlock-applies ?r ?g) (gate-open ?g)))))

  ; r.at = c.at
  (:derived (rk-take-applies ?c - coin ?r - robot)
    (exists (?c-at0 ?c-at1 - rk-int)
      (and
        (coin-at-0 ?c ?c-at0)
        (robot-at-0 ?r ?c-at0)
        (coin-at-1 ?c ?c-at1)
        (robot-at-1 ?r ?c-at1))))

  (:action take
    :parameters (?c - coin)
    :precondition (and)
    :effect (and
      ; rule take(c) for r: Robot
      ;   if r.at = c.at
      ;   then owns(r, c)
      (forall (?r - robot) (when (rk-take-applies ?c ?r) (owns ?r ?c))))))
