"""Feeds a dispatcher by hand, with a clock that moves only when told to."""

from kuberth.api.setup import set_up
from kuberth.objects.decode import from_manifest
from kuberth.pods.live.actions import Bind
from kuberth.pods.live.dispatcher import Dispatcher
from kuberth.pods.live.mirror import Change


class Driver:
    def __init__(self, *manifests, config=None, plugins=(), settings=None):
        self.warnings = []
        settings = (
            settings or set_up(config, plugins, {}, None, None, self.warnings.append).settings
        )
        self.dispatcher = Dispatcher(settings, (1, 10), self.warnings.append)
        self.now = 0.0
        self.show(*manifests)

    def show(self, *manifests):
        self.dispatcher.observe([Change(None, from_manifest(m)) for m in manifests], self.now)

    def delete(self, *manifests):
        self.dispatcher.observe([Change(from_manifest(m), None) for m in manifests], self.now)

    def run(self, after=0.0):
        """The actions that are due once that many seconds have passed."""
        self.now += after
        self.dispatcher.observe([], self.now)
        while self.dispatcher.decide(self.now):
            pass
        return self.dispatcher.take()

    def binds(self, after=0.0):
        return {a.pod.pod.name: a.node for a in self.run(after) if isinstance(a, Bind)}

    def only(self, kind, after=0.0):
        [action] = [each for each in self.run(after) if isinstance(each, kind)]
        return action

    def fail(self, action):
        self.dispatcher.failed(action, "it failed", self.now)

    def stage(self, name):
        return self.dispatcher.backlog.tickets["default", name].stage
