"""Learn the rules of your own Gymnasium environment: it takes one function from observation to objects."""

import gymnasium
import numpy as np

import rulekit

STEPS = [(-1, 0), (1, 0), (0, -1), (0, 1)]
SIZE = 5


class Vacuum(gymnasium.Env):
    """A robot in a room with three specks of dirt. The episode is won when all are gone."""

    action_space = gymnasium.spaces.Discrete(5)
    observation_space = gymnasium.spaces.Box(0, SIZE - 1, (4, 3), np.int64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        cells = self.np_random.choice(SIZE * SIZE, 4, replace=False)
        self.rows = np.array([[cell % SIZE, cell // SIZE, 1] for cell in cells])  # x, y, and whether it is there
        return self.rows.copy(), {}

    def step(self, action):
        robot, dirt = self.rows[0, :2], self.rows[1:]
        if action < len(STEPS):
            robot[:] = np.clip(robot + STEPS[action], 0, SIZE - 1)
        else:
            dirt[(dirt[:, :2] == robot).all(axis=1), 2] = 0
        clean = not dirt[:, 2].any()
        return self.rows.copy(), float(clean), clean, False, {}


def objects(observation):
    """Each has a lasting id, a class, and attributes that are integers, vectors, booleans or strings."""
    return [
        {"id": id, "class": "dirt" if id else "robot", "position": (x, y)}
        for id, (x, y, there) in enumerate(observation)
        if there
    ]


world = rulekit.GymWorld(
    Vacuum(), objects, goal="forall d: dirt (false)", actions=["west", "east", "north", "south", "suck"]
)
model = rulekit.learn(world, steps=1000)
print(model)
print(rulekit.run(world, model, episodes=5))
