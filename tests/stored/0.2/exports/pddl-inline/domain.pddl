; Edit freely: rulekit reads this file as a model, and comments change no rule. To plan:
;   fast-downward.py domain.pddl problem.pddl --search "astar(blind())"

(define (domain yard)
  (:requirements
    :strips :typing :negative-preconditions :disjunctive-preconditions :existential-preconditions
    :conditional-effects :action-costs)
  (:types place cargo truck - object crate - cargo rk-int)
  (:constants n2 - rk-int)
  (:predicates
    (aboard ?x - crate ?y - truck)
    (place-at ?o - place ?v - rk-int)
    (truck-place ?o - truck ?v - place)
    (truck-load ?o - truck ?v - rk-int)
    (truck-trips ?o - truck ?v - rk-int)
    (crate-weight ?o - crate ?v - rk-int)
    (rk-none-truck-place ?o - truck)
    (rk-none-truck-load ?o - truck)
    (rk-unset-km ?o1 ?o2 - place)
    (rk-spare1 ?c - crate)
    (rk-owes1 ?t-place ?to - place)
    (rk-plus1 ?a ?b - rk-int)  ; b = a + 1
    (rk-sum ?a ?b ?c - rk-int)  ; c = a + b
    (rk-times ?a ?b ?c - rk-int)  ; c = a * b
    (rk-less ?a ?b - rk-int)  ; a < b
    (rk-reached ?v - rk-int)  ; An effect stored v. The goal forbids the ends of the tables.
    (rk-deleted ?o)  ; The object does not exist.
    (rk-after ?a ?b)  ; The spare b is used after a.
    (rk-overflow)  ; No spare was left. The goal forbids it.
    (rk-over)  ; The episode has ended.
    (rk-in-debt)  ; Some cost may still be owed. The goal forbids it.
  )
  (:functions (km ?o1 ?o2 - place) (total-cost))

  ; action drive(t: truck, to: place) requires km(t.place, to) != none
  (:action drive
    :parameters (?t - truck ?to - place)
    :precondition (and
      (exists (?t-place - place) (and (truck-place ?t ?t-place) (not (rk-unset-km ?t-place ?to))))
      (not (rk-over))
      (not (rk-overflow))
      (not (rk-in-debt)))
    :effect (and
      ; rule drive(t, to)
      ;   then t.place := to, t.trips += 1, cost km(t.place, to)
      (truck-place ?t ?to)
      (forall (?old - place) (when (truck-place ?t ?old) (not (truck-place ?t ?old))))
      (forall (?old ?new - rk-int)
        (when (and (truck-trips ?t ?old) (rk-plus1 ?old ?new))
          (and (not (truck-trips ?t ?old)) (truck-trips ?t ?new) (rk-reached ?new))))
      (forall (?t-place - place)
        (when (truck-place ?t ?t-place) (and (rk-owes1 ?t-place ?to) (rk-in-debt))))))

  (:action pack
    :parameters (?t - truck)
    :precondition (and (not (rk-over)) (not (rk-overflow)) (not (rk-in-debt)))
    :effect (and
      ; rule pack(t)
      ;   then create c: crate(weight = max(t.place.at, 2) * t.trips), aboard(c, t), t.load := 2,
      ;        cost 1
      (truck-load ?t n2)
      (not (rk-none-truck-load ?t))
      (forall (?old - rk-int) (when (truck-load ?t ?old) (not (truck-load ?t ?old))))
      (when (not (exists (?c - crate) (rk-spare1 ?c))) (rk-overflow))
      (increase (total-cost) 1)
      (forall (?c - crate)
        (when (rk-spare1 ?c) (and (not (rk-deleted ?c)) (not (rk-spare1 ?c)) (aboard ?c ?t))))
      (forall (?c ?next - crate) (when (and (rk-spare1 ?c) (rk-after ?c ?next)) (rk-spare1 ?next)))
      (forall (?c - crate ?t-trips ?new - rk-int)
        (when (and
                (rk-spare1 ?c)
                (exists (?t-place - place ?t-place-at - rk-int)
                  (and
                    (truck-place ?t ?t-place)
                    (place-at ?t-place ?t-place-at)
                    (rk-less ?t-place-at n2)))
                (truck-trips ?t ?t-trips)
                (rk-sum ?t-trips ?t-trips ?new))
          (and (crate-weight ?c ?new) (rk-reached ?new))))
      (forall (?c - crate ?t-place-2 - place ?t-place-2-at ?t-trips ?v - rk-int)
        (when (and
                (rk-spare1 ?c)
                (exists (?t-place - place ?t-place-at - rk-int)
                  (and
                    (truck-place ?t ?t-place)
                    (place-at ?t-place ?t-place-at)
                    (not (rk-less ?t-place-at n2))))
                (truck-place ?t ?t-place-2)
                (place-at ?t-place-2 ?t-place-2-at)
                (truck-trips ?t ?t-trips)
                (rk-times ?t-place-2-at ?t-trips ?v))
          (and (crate-weight ?c ?v) (rk-reached ?v))))))

  (:action close
    :parameters ()
    :precondition (and (not (rk-over)) (not (rk-overflow)) (not (rk-in-debt)))
    :effect (and
      ; rule close
      ;   then end
      (rk-over)))

  (:action rk-pay1
    :parameters (?t-place ?to - place)
    :precondition (rk-owes1 ?t-place ?to)
    :effect (and (not (rk-owes1 ?t-place ?to)) (increase (total-cost) (km ?t-place ?to))))

  (:action rk-settle
    :parameters ()
    :precondition (and (rk-in-debt) (not (exists (?t-place ?to - place) (rk-owes1 ?t-place ?to))))
    :effect (and (not (rk-in-debt)))))
