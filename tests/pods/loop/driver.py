"""Feeds a live scheduler by hand, with a clock that moves only when told to."""

from kuberth.api.setup import set_up
from kuberth.objects.decode import from_manifest
from kuberth.pods.cache.cache import ObjectChange
from kuberth.pods.loop.actions import Bind, Refuse
from kuberth.pods.loop.live import LiveScheduler


class Driver:
    def __init__(self, *manifests, config=None, plugins=(), settings=None):
        self.warnings = []
        settings = (
            settings or set_up(config, plugins, {}, None, None, self.warnings.append).settings
        )
        self.live = LiveScheduler(settings, self.warnings.append)
        self.scheduler, self.loop = self.live.scheduler, self.live.loop
        self.now = 0.0
        self.show(*manifests)

    def show(self, *manifests):
        self.live.observe([ObjectChange(None, from_manifest(m)) for m in manifests], self.now)

    def delete(self, *manifests):
        self.live.observe([ObjectChange(from_manifest(m), None) for m in manifests], self.now)

    def run(self, after=0.0):
        """The actions that are due once that many seconds have passed."""
        self.now += after
        self.live.observe([], self.now)
        while self.live.step(self.now, 64):
            pass
        return self.loop.take_actions()

    def binds(self, after=0.0):
        return {a.pod.pod.name: a.node for a in self.run(after) if isinstance(a, Bind)}

    def only(self, kind, after=0.0):
        [action] = [each for each in self.run(after) if isinstance(each, kind)]
        return action

    def refusal(self, after=0.0):
        return self.only(Refuse, after).result

    def fail(self, action):
        self.live.failed(action, "it failed", self.now)

    def stage(self, name):
        return self.loop.queue.pods[self.live.pods["default", name]].stage


def names(eviction):
    return [victim.pod.name for victim in eviction.victims]
