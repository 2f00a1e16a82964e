"""What each topology domain lacks for a gang."""

from collections.abc import Iterator, Sequence

from kuberth.framework.answers import DomainTrial
from kuberth.objects.gangs import Gang
from kuberth.pods.cache.pod_info import PodInfo
from kuberth.pods.framework.diagnosis import count_reasons
from kuberth.pods.framework.result import Fallbacks
from kuberth.pods.gangs.domains import Domains
from kuberth.pods.gangs.placing import short_task
from kuberth.pods.gangs.together import Incomplete, place_together
from kuberth.pods.scheduler import Scheduler


def domain_trials(
    scheduler: Scheduler, gang: Gang, pending: Sequence[PodInfo]
) -> Iterator[DomainTrial]:
    """Try the gang in each of its domains, without evictions."""
    gangs = scheduler.gangs
    lacking = (gangs.needed(gang, len(pending)) or 0) - gangs.running(gang)
    domains = Domains(scheduler, gang, pending, lacking)
    if not (domains.keys and scheduler.cache.nodes and 0 < lacking <= len(pending)):
        return
    if short_task(scheduler, gang, pending):
        return
    pods = sorted(pending, key=lambda pod: (-pod.signature.priority, pod.requests.largest_first))
    for domain, _ in domains.with_bounds():
        with scheduler.cache.trial():
            within = Fallbacks(False, within=domain)
            found = place_together(scheduler, pods, lacking, within, gangs.owed(gang))
            fits, result = lacking, "holds the gang"
            if isinstance(found, Incomplete):
                reasons = scheduler.run_filters(next(iter(found.refused))).reasons
                counts = sorted((+count_reasons(reasons, domain.nodes)).items())
                why = ", ".join(f"{nodes} {reason}" for reason, nodes in counts)
                fits = found.placed
                result = f"lacks room for {lacking - fits} of {lacking} pods: {why}"
        yield DomainTrial(domain=domain.name, fits=fits, needed=lacking, result=result)
