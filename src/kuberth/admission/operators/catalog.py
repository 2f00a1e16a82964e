"""The kinds that are described from the start, each as the spec of a WorkloadKind."""

from typing import Any

from kuberth.admission.plain import Plain
from kuberth.objects.meta import GroupKind

_SURGE = "spec.strategy.rollingUpdate.maxSurge"
_UNAVAILABLE = "spec.strategy.rollingUpdate.maxUnavailable"
_UPDATE = "spec.updateStrategy"
_REPLICAS = [{"path": "spec.replicas"}]


def _set(to: str, source: str = "", value: Any = None, when: str = "") -> Plain:
    return {"to": to, "from": source, "value": value, "when": when}


def _same(*paths: str) -> list[Plain]:
    return [_set(path, path) for path in paths]


def _conditions(*types: str) -> list[str]:
    return [f"status.conditions[type={each}].status=True" for each in types]


_CANARY, _BLUE_GREEN = "spec.strategy.canary", "spec.strategy.blueGreen"
_ROLLOUT = {
    "workloadRef": "spec.workloadRef",
    "generates": ["ReplicaSet/{name}"],
    "unknown": [f"{_CANARY}.antiAffinity", f"{_BLUE_GREEN}.antiAffinity"],
    "unknownUpdate": [
        "spec.paused",
        f"{_CANARY}.dynamicStableScale",
        f"{_CANARY}.steps[*].experiment",
        f"{_CANARY}.steps[*].setCanaryScale.replicas",
    ],
    "workloads": [
        {
            "template": "spec.template",
            "replicas": _REPLICAS,
            "keepsOldPods": [_BLUE_GREEN, f"{_CANARY}.trafficRouting"],
            "set": [
                *_same("spec.selector"),
                _set(_SURGE, f"{_CANARY}.maxSurge"),
                _set(_UNAVAILABLE, f"{_CANARY}.maxUnavailable"),
            ],
        }
    ],
}

_JOB_SET = {
    "finished": ["status.terminalState", *_conditions("Completed", "Failed")],
    "suspended": ["spec.suspend"],
    "unknown": [
        "spec.managedBy=kueue.x-k8s.io/multikueue",
        "spec.volumeClaimPolicies",
        "metadata.annotations[alpha.jobset.sigs.k8s.io/exclusive-topology]",
        "spec.replicatedJobs[*].template.metadata.annotations"
        "[alpha.jobset.sigs.k8s.io/exclusive-topology]",
    ],
    "workloads": [
        {
            "kind": "Job",
            "each": "spec.replicatedJobs",
            "copies": {"path": ".replicas"},
            "name": "{name}-{.name}-{index}",
            "template": ".template.spec.template",
            "labels": {
                "jobset.sigs.k8s.io/jobset-name": "{name}",
                "jobset.sigs.k8s.io/replicatedjob-name": "{.name}",
                "jobset.sigs.k8s.io/job-index": "{index}",
            },
            "set": [
                _set("spec.completionMode", ".template.spec.completionMode", "Indexed"),
                _set("spec.parallelism", ".template.spec.parallelism"),
                _set("spec.completions", ".template.spec.parallelism", 1),
                _set("spec.completions", ".template.spec.completions"),
            ],
        }
    ],
}

_LWS, _GROUP = "leaderworkerset.sigs.k8s.io", "spec.leaderWorkerTemplate"
_LWS_UPDATE = "spec.rolloutStrategy.rollingUpdateConfiguration"
_LWS_SETTINGS = [
    _set("spec.podManagementPolicy", value="Parallel"),
    _set("spec.volumeClaimTemplates", f"{_GROUP}.volumeClaimTemplates"),
]
_LEADER_WORKER_SET = {
    "unknown": [
        f"metadata.annotations[{_LWS}/exclusive-topology]",
        f"metadata.annotations[{_LWS}/subgroup-exclusive-topology]",
        f"{_GROUP}.subGroupPolicy.subGroupPlacement",
        "spec.groupIdentity=Hash",
    ],
    "unknownUpdate": [f"{_LWS_UPDATE}.maxSurge", f"{_LWS_UPDATE}.partition"],
    "workloads": [
        {
            "kind": "StatefulSet",
            "template": f"{_GROUP}.workerTemplate",
            "replicas": _REPLICAS,
            "labels": {f"{_LWS}/name": "{name}", f"{_LWS}/worker-index": "0"},
            "set": [
                _set("spec.template", f"{_GROUP}.leaderTemplate"),
                _set(f"{_UPDATE}.rollingUpdate.maxUnavailable", f"{_LWS_UPDATE}.maxUnavailable"),
                *_LWS_SETTINGS,
            ],
        },
        {
            "kind": "StatefulSet",
            "copies": _REPLICAS[0],
            "name": "{name}-{index}",
            "template": f"{_GROUP}.workerTemplate",
            "replicas": [{"path": f"{_GROUP}.size", "minus": 1}],
            "labels": {f"{_LWS}/name": "{name}", f"{_LWS}/group-index": "{index}"},
            "set": [_set("spec.ordinals.start", value=1), *_LWS_SETTINGS],
        },
    ],
}


def _ray_cluster(spec: str, labels: Plain) -> list[Plain]:
    recreate = _set("spec.strategy.type", value="Recreate")
    autoscaler = "spec.template.spec.containers[name=autoscaler].resources"
    scales = f"{spec}.enableInTreeAutoscaling"
    usual = {"cpu": "500m", "memory": "512Mi"}
    return [
        {
            "name": "{name}-head",
            "template": f"{spec}.headGroupSpec.template",
            "labels": labels | {"ray.io/node-type": "head"},
            "set": [
                recreate,
                _set(
                    autoscaler,
                    f"{spec}.autoscalerOptions.resources",
                    {"requests": usual, "limits": usual},
                    scales,
                ),
            ],
        },
        {
            "each": f"{spec}.workerGroupSpecs",
            "unless": [".suspend"],
            "name": "{name}-{.groupName}-worker",
            "template": ".template",
            "replicas": [
                {
                    "path": ".replicas",
                    "default": 0,
                    "atLeast": ".minReplicas",
                    "atMost": ".maxReplicas",
                },
                {"path": ".numOfHosts"},
            ],
            "labels": labels | {"ray.io/node-type": "worker", "ray.io/group": "{.groupName}"},
            "set": [recreate],
        },
    ]


def _ray_unknown(spec: str) -> list[str]:
    return [
        "spec.managedBy=kueue.x-k8s.io/multikueue",
        f"{spec}.historyServerOptions",
        f"{spec}.gcsFaultToleranceOptions.storage",
    ]


_RAY_GANG = {
    "when": [
        "metadata.labels[ray.io/gang-scheduling-enabled]",
        "metadata.labels[ray.io/scheduler-name]=volcano",
        "metadata.labels[volcano.sh/queue-name]",
        "metadata.labels[kai.scheduler/queue]",
    ]
}
_RAY_CLUSTER = {
    "gang": _RAY_GANG,
    "suspended": ["spec.suspend"],
    "unknown": _ray_unknown("spec"),
    "workloads": _ray_cluster("spec", {"ray.io/cluster": "{name}"}),
}
_SUBMITTER = {
    "name": "ray-job-submitter",
    "resources": {
        "requests": {"cpu": "500m", "memory": "200Mi"},
        "limits": {"cpu": "1", "memory": "1Gi"},
    },
}
_RAY_JOB = {
    "gang": _RAY_GANG,
    "finished": ["status.jobDeploymentStatus=Complete|Failed|ValidationFailed"],
    "suspended": ["spec.suspend"],
    "unknown": [*_ray_unknown("spec.rayClusterSpec"), "spec.submissionMode=SidecarMode"],
    "generates": ["RayCluster/{name}", "RayCluster/{name}-raycluster"],
    "workloads": [
        *(
            each | {"unless": [*each.get("unless", ()), "spec.clusterSelector[ray.io/cluster]"]}
            for each in _ray_cluster("spec.rayClusterSpec", {})
        ),
        {
            "kind": "Job",
            "unless": ["spec.submissionMode=HTTPMode|InteractiveMode|SidecarMode"],
            "outsideGang": True,
            "set": [
                _set(
                    "spec.template",
                    "spec.submitterPodTemplate",
                    {"spec": {"containers": [_SUBMITTER], "restartPolicy": "Never"}},
                )
            ],
        },
    ],
}


def _training_job(roles: str, *workloads: Plain) -> Plain:
    common = {
        "kind": "Job",
        "each": f"spec.{roles}",
        "name": "{name}-{key}",
        "template": ".template",
        "replicas": [{"path": ".replicas"}],
        "labels": {
            "training.kubeflow.org/job-name": "{name}",
            "training.kubeflow.org/replica-type": "{key}",
        },
    }
    policy, scheduler = "spec.runPolicy.schedulingPolicy", "template.spec.schedulerName"
    return {
        "gang": {
            "when": [policy, f"spec.{roles}[*].{scheduler}=volcano|scheduler-plugins-scheduler"],
            "minMember": f"{policy}.minAvailable",
        },
        "finished": _conditions("Succeeded", "Failed"),
        "suspended": ["spec.runPolicy.suspend"],
        "unknown": ["spec.runPolicy.managedBy=kueue.x-k8s.io/multikueue"],
        "workloads": [common | each for each in workloads or [{}]],
    }


def _mpi_role(role: str, default: int) -> Plain:
    spec = f"spec.mpiReplicaSpecs.{role}"
    return {
        "each": "",
        "name": f"{{name}}-{role.lower()}",
        "template": f"{spec}.template",
        "replicas": [{"path": f"{spec}.replicas", "default": default}],
        "labels": {
            "training.kubeflow.org/job-name": "{name}",
            "training.kubeflow.org/job-role": role.lower(),
        },
    }


_VOLCANO_JOB = {
    "gang": {"minMember": "spec.minAvailable"},
    "finished": ["status.state.phase=Completing|Completed|Terminating|Terminated|Failed"],
    "suspended": ["status.state.phase=Aborting|Aborted"],
    "unknown": ["spec.networkTopology", "spec.volumes", "spec.tasks[*].partitionPolicy"],
    "workloads": [
        {
            "kind": "Job",
            "each": "spec.tasks",
            "name": "{name}-{.name}",
            "template": ".template",
            "replicas": [{"path": ".replicas", "default": 0}],
            "gangMinimum": [{"path": ".replicas", "default": 0, "atMost": ".minAvailable"}],
            "labels": {"volcano.sh/job-name": "{name}", "volcano.sh/task-spec": "{.name}"},
            "set": [
                _set("spec.template.spec.schedulerName", "spec.schedulerName", "volcano"),
                _set("spec.template.spec.schedulerName", ".template.spec.schedulerName"),
                _set("spec.template.spec.priorityClassName", "spec.priorityClassName"),
                _set("spec.template.spec.priorityClassName", ".template.spec.priorityClassName"),
            ],
        }
    ],
}

_ROLLING = f"{_UPDATE}.rollingUpdate"
_CLONE_SET = {
    "unknown": ["spec.volumeClaimTemplates"],
    "unknownUpdate": [
        f"{_UPDATE}.type=OnDelete",
        *(f"{at}.{key}" for at in (_UPDATE, _ROLLING) for key in ("partition", "paused")),
    ],
    "workloads": [
        {
            "template": "spec.template",
            "replicas": _REPLICAS,
            "set": [
                *_same("spec.selector"),
                _set(_SURGE, f"{_UPDATE}.maxSurge", 0),
                _set(_UNAVAILABLE, f"{_UPDATE}.maxUnavailable", "20%"),
                # Where v1beta1 has them.
                _set(_SURGE, f"{_ROLLING}.maxSurge"),
                _set(_UNAVAILABLE, f"{_ROLLING}.maxUnavailable"),
            ],
        }
    ],
}
_ADVANCED_STATEFUL_SET = {
    "unknown": ["spec.reserveOrdinals"],
    "unknownUpdate": [f"{_ROLLING}.paused", f"{_ROLLING}.unorderedUpdate"],
    "workloads": [
        {
            "kind": "StatefulSet",
            "template": "spec.template",
            "replicas": _REPLICAS,
            "set": _same(
                "spec.selector",
                "spec.ordinals",
                "spec.podManagementPolicy",
                "spec.volumeClaimTemplates",
                f"{_UPDATE}.type",
                f"{_ROLLING}.partition",
                f"{_ROLLING}.maxUnavailable",
            ),
        }
    ],
}
_ADVANCED_DAEMON_SET = {
    "unknownUpdate": [
        *(f"{_ROLLING}.{key}" for key in ("partition", "paused", "selector")),
        f"{_ROLLING}.rollingUpdateType=Surging",
    ],
    "workloads": [
        {
            "kind": "DaemonSet",
            "template": "spec.template",
            "set": [
                _set(f"{_ROLLING}.maxUnavailable", value=0, when=f"{_ROLLING}.maxSurge"),
                *_same(
                    "spec.selector",
                    f"{_UPDATE}.type",
                    f"{_ROLLING}.maxSurge",
                    f"{_ROLLING}.maxUnavailable",
                ),
            ],
        }
    ],
}

CATALOG: dict[GroupKind, Plain] = {
    GroupKind("argoproj.io", "Rollout"): _ROLLOUT,
    GroupKind("jobset.x-k8s.io", "JobSet"): _JOB_SET,
    GroupKind("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): _LEADER_WORKER_SET,
    GroupKind("ray.io", "RayCluster"): _RAY_CLUSTER,
    GroupKind("ray.io", "RayJob"): _RAY_JOB,
    GroupKind("kubeflow.org", "PyTorchJob"): _training_job("pytorchReplicaSpecs"),
    GroupKind("kubeflow.org", "TFJob"): _training_job("tfReplicaSpecs"),
    GroupKind("kubeflow.org", "XGBoostJob"): _training_job("xgbReplicaSpecs"),
    GroupKind("kubeflow.org", "PaddleJob"): _training_job("paddleReplicaSpecs"),
    GroupKind("kubeflow.org", "JAXJob"): _training_job("jaxReplicaSpecs"),
    GroupKind("kubeflow.org", "MPIJob"): _training_job(
        "mpiReplicaSpecs", _mpi_role("Launcher", 1), _mpi_role("Worker", 0)
    ),
    GroupKind("batch.volcano.sh", "Job"): _VOLCANO_JOB,
    GroupKind("apps.kruise.io", "CloneSet"): _CLONE_SET,
    GroupKind("apps.kruise.io", "StatefulSet"): _ADVANCED_STATEFUL_SET,
    GroupKind("apps.kruise.io", "DaemonSet"): _ADVANCED_DAEMON_SET,
}
