"""Playing one episode in front of the camera."""

from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from rlcourse.core.adapters import as_agent
from rlcourse.core.environments.making import EnvLike
from rlcourse.core.loop import play, playing
from rlcourse.core.seeds import global_generators_kept, resolve_seed, seeding_globals
from rlcourse.errors import require_count
from rlcourse.render.clips.clip import Clip, clip_of
from rlcourse.render.clips.reel import Reel
from rlcourse.render.record.camera import filming
from rlcourse.render.record.overlay import Note, Overlay


def render_episode(
    policy: Any,
    env: EnvLike,
    *,
    seed: int | None = None,
    explore: bool = False,
    every: int = 1,
    max_steps: int | None = None,
    overlay: bool = False,
    channels: bool = False,
    action_names: Sequence[str] | None = None,
) -> Clip:
    """Play the episode that `env.reset(seed=seed)` starts, and return it as a clip. No display is needed.

    policy: an agent, a Keras model, or a function from observation to action.
    env: an id, "module:Class", a function that makes one, or an env in any render mode.
    explore: act as in training, and not greedily.
    every: keep one frame in this many, and always the first and the last.
    max_steps: stop here. The default is the env's own limit, or else 10,000.
    overlay: add a panel with the step, the return, and the agent's Q-values or probabilities.
    channels: draw the observation, one channel to a panel, in place of the env's picture.
    action_names: labels for the overlay, one for each action.
    """
    seed = resolve_seed(seed)
    reel = Reel(every=require_count("every", every), enlarge=True)
    steps, total_reward, first_player = 0, 0.0, 0

    with global_generators_kept(seed), filming(env, channels=channels) as camera:
        agent = as_agent(policy, camera.env)
        panel = Overlay(agent, camera.env, action_names) if overlay else None
        # A state's picture waits here for one step, until we know which action was taken from it.
        waiting = []
        bar = tqdm(desc="Recording", unit=" steps", delay=2, leave=False, disable=None)
        with bar, playing(agent, camera.env, seed):
            for step in play(
                agent,
                [camera.env],
                seeding_globals([seed]),
                explore=explore,
                max_steps=max_steps,
                on_reset=lambda observation: waiting.append(camera.take(observation)),
            ):
                if waiting:
                    reel.add(steps, waiting.pop(), panel.note(step, total_reward) if panel else None)
                first_player = step.player if step.first else first_player
                total_reward += step.reward if step.player == first_player else -step.reward
                steps += 1
                bar.update()
                if step.done:
                    ending = Note(total_reward, "terminated" if step.terminated else "truncated")
                    reel.add(steps, camera.take(step.next_observation), ending)
                elif reel.wants(steps):
                    waiting.append(camera.take(step.next_observation))
        fps = camera.fps
        camera.warn_if_no_picture()

    if panel:
        reel = panel.draw(reel)
    reel.warn_if_thinned()
    clip = clip_of(reel, fps)
    clip.total_reward = total_reward
    return clip
