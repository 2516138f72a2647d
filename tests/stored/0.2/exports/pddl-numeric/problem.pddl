; names: depot = "Depot"
(define (problem yard)
  (:domain yard)
  (:objects depot dock - place van - truck spare-crate1 spare-crate2 - crate)
  (:init
    (= (at depot) 0)
    (= (at dock) 3)
    (truck-place van depot) (rk-none-load van) (= (load van) 0) (= (trips van) 0)
    (= (weight spare-crate1) 0)
    (= (weight spare-crate2) 0)
    (rk-unset-km depot depot) (= (km depot depot) 0) (= (km depot dock) 5) (rk-unset-km dock depot)
    (= (km dock depot) 0) (rk-unset-km dock dock) (= (km dock dock) 0)
    ; Spare objects.
    (rk-spare1 spare-crate1) (rk-after spare-crate1 spare-crate2) (rk-deleted spare-crate1)
    (rk-deleted spare-crate2)
    (= (total-cost) 0))
  ; van.load = 2 and exists c: crate (aboard(c, van) and c.weight = 3)
  (:goal (and
    (not (rk-none-load van))
    (= (load van) 2)
    (exists (?c - crate) (and (not (rk-deleted ?c)) (aboard ?c van) (= (weight ?c) 3)))
    (not (rk-overflow))))
  (:metric minimize (total-cost)))
