"""The controllers that make pods from a template."""

from typing import ClassVar

from kuberth.objects.meta import Count, Fields, GroupKind, Labels, Metadata, Object
from kuberth.objects.pod import PodSpec
from kuberth.objects.selectors import LabelSelector


class PodTemplate(Fields, frozen=True):
    metadata: Metadata = Metadata()
    spec: PodSpec = PodSpec()


class ReplicasSpec(Fields, frozen=True):
    replicas: Count | None = None
    selector: LabelSelector | None = None
    template: PodTemplate = PodTemplate()


class ReplicaSet(Object, frozen=True):
    GROUP_KIND: ClassVar = GroupKind("apps", "ReplicaSet")

    spec: ReplicasSpec = ReplicasSpec()


class StatefulSet(Object, frozen=True):
    GROUP_KIND: ClassVar = GroupKind("apps", "StatefulSet")

    spec: ReplicasSpec = ReplicasSpec()


class ReplicationControllerSpec(Fields, frozen=True):
    replicas: Count | None = None
    selector: Labels = {}
    template: PodTemplate = PodTemplate()


class ReplicationController(Object, frozen=True):
    GROUP_KIND: ClassVar = GroupKind("", "ReplicationController")

    spec: ReplicationControllerSpec = ReplicationControllerSpec()
