; names: grun = "Grün", robbie = "Robbie", gate_2 = "gate"
(define (problem cellar)
  (:domain model)
  (:objects robbie - robot gate_2 - gate penny - coin red - rk-symbol)
  (:init
    (= (robot-at-0 robbie) 0) (= (robot-at-1 robbie) 0) (= (robot-step-0 robbie) 1)
    (= (robot-step-1 robbie) 0) (robot-paint robbie red)
    (= (gate-at-0 gate_2) 2) (= (gate-at-1 gate_2) 0) (gate-paint gate_2 grun)
    (= (coin-at-0 penny) 3) (= (coin-at-1 penny) 0))
  ; owns(Robbie, penny)
  (:goal (owns robbie penny)))
