; The names of a domain whose actions are yet to be learned.
(define (domain ferry)
  (:requirements :strips :typing)
  (:types car port)
  (:predicates (at ?c - car ?p - port) (aboard ?c - car) (moored ?p - port) (empty) (route ?p ?q - port))
  (:action sail :parameters (?from ?to - port))
  (:action board :parameters (?c - car ?p - port))
  (:action land :parameters (?c - car ?p - port)))
