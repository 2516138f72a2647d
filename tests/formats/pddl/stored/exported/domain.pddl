; Edit freely: rulekit reads this file as a model, and comments change no rule. To plan:
;   rulekit plan domain.ppddl problem.ppddl
; names: black = "Black", sail = "Sail"

(define (domain model)
  (:requirements
    :strips :typing :negative-preconditions :disjunctive-preconditions :existential-preconditions
    :conditional-effects :probabilistic-effects)
  (:types boat reef rk-int rk-symbol)
  (:constants black - rk-symbol)
  (:predicates
    (boat-at-0 ?o - boat ?v - rk-int)
    (boat-at-1 ?o - boat ?v - rk-int)
    (boat-flag ?o - boat ?v - rk-symbol)
    (boat-moored ?o - boat)
    (reef-at-0 ?o - reef ?v - rk-int)
    (reef-at-1 ?o - reef ?v - rk-int)
    (rk-sum ?a ?b ?c - rk-int)  ; c = a + b
    (rk-less ?a ?b - rk-int)  ; a < b
    (rk-outside ?v - rk-int)  ; v is at an end of the tables, where no plan may go.
    (rk-deleted ?o)  ; The object no longer exists.
    (rk-noise)  ; Anything may have happened. The goal forbids it.
    (rk-endless)  ; Never true, so no action applies once the world has ended.
  )

  (:action sail
    :parameters (?step-0 ?step-1 - rk-int)
    :precondition (and
      (not (rk-outside ?step-0))
      (not (rk-outside ?step-1))
      (imply (exists (?b - boat ?r - reef ?r-at0 ?r-at1 - rk-int)
               (and
                 (not (rk-deleted ?r))
                 (reef-at-0 ?r ?r-at0)
                 (boat-at-0 ?b ?r-at0)
                 (reef-at-1 ?r ?r-at1)
                 (boat-at-1 ?b ?r-at1)))
        (rk-endless))
      (not (exists (?o - boat ?v - rk-int) (and (boat-at-0 ?o ?v) (rk-outside ?v))))
      (not (exists (?o - boat ?v - rk-int) (and (boat-at-1 ?o ?v) (rk-outside ?v)))))
    :effect (and
      ; rule Sail(step) for b: boat
      ;   if not b.moored
      ;   then 0.7: b.at += step
      ;      | 0.2: nothing
      ;      | 0.1: noise
      (forall (?b - boat)
        (when (not (boat-moored ?b))
          (probabilistic
            0.7 (and
              (forall (?old ?new - rk-int)
                (when (and (boat-at-0 ?b ?old) (rk-sum ?old ?step-0 ?new))
                  (not (boat-at-0 ?b ?old))))
              (forall (?old ?new - rk-int)
                (when (and (boat-at-0 ?b ?old) (rk-sum ?old ?step-0 ?new)) (boat-at-0 ?b ?new)))
              (forall (?old ?new - rk-int)
                (when (and (boat-at-1 ?b ?old) (rk-sum ?old ?step-1 ?new))
                  (not (boat-at-1 ?b ?old))))
              (forall (?old ?new - rk-int)
                (when (and (boat-at-1 ?b ?old) (rk-sum ?old ?step-1 ?new)) (boat-at-1 ?b ?new))))
            0.2 (and)
            0.1 (rk-noise))))))

  ; action moor(b: boat) requires b.flag != "Black"
  (:action moor
    :parameters (?b - boat)
    :precondition (and
      (not (boat-flag ?b black))
      (imply (exists (?b - boat ?r - reef ?r-at0 ?r-at1 - rk-int)
               (and
                 (not (rk-deleted ?r))
                 (reef-at-0 ?r ?r-at0)
                 (boat-at-0 ?b ?r-at0)
                 (reef-at-1 ?r ?r-at1)
                 (boat-at-1 ?b ?r-at1)))
        (rk-endless))
      (not (exists (?o - boat ?v - rk-int) (and (boat-at-0 ?o ?v) (rk-outside ?v))))
      (not (exists (?o - boat ?v - rk-int) (and (boat-at-1 ?o ?v) (rk-outside ?v)))))
    :effect (and
      ; rule moor(b) for r: reef
      ;   if r.at[0] < b.at[0]
      ;   then b.moored := not b.moored, delete r
      (forall (?r - reef ?r-at0 ?b-at0 - rk-int)
        (when (and
                (not (rk-deleted ?r))
                (reef-at-0 ?r ?r-at0)
                (boat-at-0 ?b ?b-at0)
                (rk-less ?r-at0 ?b-at0)
                (not (boat-moored ?b)))
          (boat-moored ?b)))
      (forall (?r - reef ?r-at0 ?b-at0 - rk-int)
        (when (and
                (not (rk-deleted ?r))
                (reef-at-0 ?r ?r-at0)
                (boat-at-0 ?b ?b-at0)
                (rk-less ?r-at0 ?b-at0)
                (boat-moored ?b))
          (not (boat-moored ?b))))
      (forall (?r - reef ?r-at0 ?b-at0 - rk-int)
        (when (and
                (not (rk-deleted ?r))
                (reef-at-0 ?r ?r-at0)
                (boat-at-0 ?b ?b-at0)
                (rk-less ?r-at0 ?b-at0))
          (rk-deleted ?r))))))
