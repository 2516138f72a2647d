; Edit freely: rulekit reads this file as a model, and comments change no rule. To plan:
;   java -jar enhsp.jar -o domain.pddl -f problem.pddl -planner opt-blind
; names: robot = "Robot", grun = "Grün", go = "GO"

(define (domain model)
  (:requirements
    :strips :typing :disjunctive-preconditions :universal-preconditions :conditional-effects
    :numeric-fluents)
  (:types robot gate coin rk-symbol)
  (:constants grun - rk-symbol)
  (:predicates
    (owns ?x - robot ?y - coin)
    (robot-paint ?o - robot ?v - rk-symbol)
    (gate-paint ?o - gate ?v - rk-symbol)
    (gate-open ?o - gate))
  (:functions
    (robot-at-0 ?o - robot)
    (robot-at-1 ?o - robot)
    (robot-step-0 ?o - robot)
    (robot-step-1 ?o - robot)
    (gate-at-0 ?o - gate)
    (gate-at-1 ?o - gate)
    (coin-at-0 ?o - coin)
    (coin-at-1 ?o - coin))

  (:action go
    :parameters ()
    :precondition (and)
    :effect (and
      ; rule GO for r: Robot
      ;   if not shut(r) and r.at[0] + r.step[0] in {0, 1, 2, 3}
      ;   then r.at += r.step
      (forall (?r - robot)
        (when (and
                (forall (?g - gate)
                  (or
                    (< (gate-at-0 ?g) (+ (robot-at-0 ?r) (robot-step-0 ?r)))
                    (> (gate-at-0 ?g) (+ (robot-at-0 ?r) (robot-step-0 ?r)))
                    (< (gate-at-1 ?g) (+ (robot-at-1 ?r) (robot-step-1 ?r)))
                    (> (gate-at-1 ?g) (+ (robot-at-1 ?r) (robot-step-1 ?r)))
                    (gate-open ?g)))
                (or
                  (= (+ (robot-at-0 ?r) (robot-step-0 ?r)) 0)
                  (= (+ (robot-at-0 ?r) (robot-step-0 ?r)) 1)
                  (= (+ (robot-at-0 ?r) (robot-step-0 ?r)) 2)
                  (= (+ (robot-at-0 ?r) (robot-step-0 ?r)) 3)))
          (and
            (assign (robot-at-0 ?r) (+ (robot-at-0 ?r) (robot-step-0 ?r)))
            (assign (robot-at-1 ?r) (+ (robot-at-1 ?r) (robot-step-1 ?r))))))))

  (:action turn
    :parameters ()
    :precondition (and)
    :effect (and
      ; rule turn for r: Robot
      ;   then r.step := -r.step, r.paint := "Grün"
      (forall (?r - robot ?old - rk-symbol)
        (when (robot-paint ?r ?old)
          (and
            (not (robot-paint ?r ?old))
            (robot-paint ?r grun)
            (assign (robot-step-0 ?r) (- 0 (robot-step-0 ?r)))
            (assign (robot-step-1 ?r) (- 0 (robot-step-1 ?r))))))))

  (:action unlock
    :parameters ()
    :precondition (and)
    :effect (and
      ; rule unlock for r: Robot, g: gate
      ;   if g.paint = r.paint and g.at[0] > r.at[0]
      ;   then g.open := true
      (forall (?r - robot ?g - gate ?r-paint - rk-symbol)
        (when (and
                (robot-paint ?r ?r-paint)
                (gate-paint ?g ?r-paint)
                (> (gate-at-0 ?g) (robot-at-0 ?r)))
          (gate-open ?g)))))

  (:action take
    :parameters (?c - coin)
    :precondition (and)
    :effect (and
      ; rule take(c) for r: Robot
      ;   if r.at = c.at
      ;   then owns(r, c)
      (forall (?r - robot)
        (when (and (= (robot-at-0 ?r) (coin-at-0 ?c)) (= (robot-at-1 ?r) (coin-at-1 ?c)))
          (owns ?r ?c))))))
