; Edit freely: rulekit reads this file as a model, and comments change no rule. To plan:
;   java -jar enhsp.jar -o domain.pddl -f problem.pddl -planner opt-blind

(define (domain yard)
  (:requirements
    :strips :typing :equality :negative-preconditions :disjunctive-preconditions
    :existential-preconditions :conditional-effects :numeric-fluents)
  (:types place cargo truck - object crate - cargo)
  (:predicates
    (aboard ?x - crate ?y - truck)
    (truck-place ?o - truck ?v - place)
    (rk-none-truck-place ?o - truck)
    (rk-none-load ?o - truck)
    (rk-unset-km ?o1 ?o2 - place)
    (rk-spare1 ?c - crate)
    (rk-deleted ?o)  ; The object does not exist.
    (rk-after ?a ?b)  ; The spare b is used after a.
    (rk-overflow)  ; No spare was left. The goal forbids it.
    (rk-over)  ; The episode has ended.
  )
  (:functions
    (at ?o - place)
    (load ?o - truck)
    (trips ?o - truck)
    (weight ?o - crate)
    (km ?o1 ?o2 - place)
    (total-cost))

  ; action drive(t: truck, to: place) requires km(t.place, to) != none
  (:action drive
    :parameters (?t - truck ?to - place)
    :precondition (and
      (exists (?t-place - place) (and (truck-place ?t ?t-place) (not (rk-unset-km ?t-place ?to))))
      (not (rk-over))
      (not (rk-overflow)))
    :effect (and
      ; rule drive(t, to)
      ;   then t.place := to, t.trips += 1, cost km(t.place, to)
      (truck-place ?t ?to)
      (assign (trips ?t) (+ (trips ?t) 1))
      (forall (?old - place)
        (when (and (truck-place ?t ?old) (not (= ?old ?to))) (not (truck-place ?t ?old))))
      (forall (?t-place - place)
        (when (truck-place ?t ?t-place) (increase (total-cost) (km ?t-place ?to))))))

  (:action pack
    :parameters (?t - truck)
    :precondition (and (not (rk-over)) (not (rk-overflow)))
    :effect (and
      ; rule pack(t)
      ;   then create c: crate(weight = max(t.place.at, 2) * t.trips), aboard(c, t), t.load := 2,
      ;        cost 1
      (not (rk-none-load ?t))
      (assign (load ?t) 2)
      (when (not (exists (?c - crate) (and (rk-spare1 ?c)))) (rk-overflow))
      (increase (total-cost) 1)
      (forall (?c - crate)
        (when (rk-spare1 ?c) (and (not (rk-deleted ?c)) (not (rk-spare1 ?c)) (aboard ?c ?t))))
      (forall (?c ?next - crate) (when (and (rk-spare1 ?c) (rk-after ?c ?next)) (rk-spare1 ?next)))
      (forall (?c - crate)
        (when (and
                (rk-spare1 ?c)
                (exists (?t-place - place) (and (truck-place ?t ?t-place) (< (at ?t-place) 2))))
          (assign (weight ?c) (* 2 (trips ?t)))))
      (forall (?c - crate ?t-place-2 - place)
        (when (and
                (rk-spare1 ?c)
                (exists (?t-place - place) (and (truck-place ?t ?t-place) (>= (at ?t-place) 2)))
                (truck-place ?t ?t-place-2))
          (assign (weight ?c) (* (at ?t-place-2) (trips ?t)))))))

  (:action close
    :parameters ()
    :precondition (and (not (rk-over)) (not (rk-overflow)))
    :effect (and
      ; rule close
      ;   then end
      (rk-over))))
