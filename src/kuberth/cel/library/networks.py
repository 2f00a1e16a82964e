"""Kubernetes' IP and CIDR functions."""

from collections.abc import Callable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from kuberth.cel.overloads import Opaque, Overload, opaque, succeeds, whole_match

_IP, _CIDR = "net.IP", "net.CIDR"
Address = IPv4Address | IPv6Address


def _address(value: str | Opaque) -> Address:
    address = ip_address(value if isinstance(value, str) else value["text"])
    if isinstance(address, IPv6Address) and (address.scope_id or address.ipv4_mapped):
        raise ValueError(f"{address} has a zone, or is an IPv4 address in IPv6's form")
    return address


def _prefix(value: str | Opaque) -> tuple[Address, int]:
    text = value if isinstance(value, str) else value["text"]
    host, bits = whole_match("(.*)/(0|[1-9][0-9]{0,2})", text, "a CIDR").groups()
    if int(bits) > (address := _address(host)).max_prefixlen:
        raise ValueError(f"{text} has too long a prefix")
    return address, int(bits)


def _network(value: str | Opaque) -> IPv4Network | IPv6Network:
    return ip_network(_prefix(value), strict=False)


def _contains_cidr(outer: Opaque, inner: str | Opaque) -> bool:
    (address, bits), network = _prefix(inner), _network(outer)
    return address in network and bits >= network.prefixlen


def _contains_ip(cidr: Opaque, ip: str | Opaque) -> bool:
    return _address(ip) in _network(cidr)


def _is_link_local_multicast(ip: Address) -> bool:
    if ip.version == 4:
        return ip.packed[:3] == bytes([224, 0, 0])
    return ip.is_multicast and ip.packed[1] & 0x0F == 2


def _is_global_unicast(ip: Address) -> bool:
    """In Go's sense, which takes in the private ranges."""
    is_special = ip.is_unspecified or ip.is_loopback or ip.is_multicast or ip.is_link_local
    return not is_special and ip != IPv4Address("255.255.255.255")


def _test(name: str, test: Callable[[Address], bool]) -> Overload:
    return Overload(_IP, name, "", "bool", lambda ip: test(_address(ip)))


OVERLOADS = [
    Overload("", "ip", "string", _IP, lambda text: opaque(_IP, str(_address(text)))),
    Overload("", "isIP", "string", "bool", succeeds(_address)),
    Overload("", "ip.isCanonical", "string", "bool", lambda text: str(_address(text)) == text),
    Overload(_IP, "family", "", "int", lambda ip: _address(ip).version),
    _test("isUnspecified", lambda ip: ip.is_unspecified),
    _test("isLoopback", lambda ip: ip.is_loopback),
    _test("isLinkLocalUnicast", lambda ip: ip.is_link_local),
    _test("isLinkLocalMulticast", _is_link_local_multicast),
    _test("isGlobalUnicast", _is_global_unicast),
    Overload(
        "", "cidr", "string", _CIDR, lambda text: opaque(_CIDR, "{}/{}".format(*_prefix(text)))
    ),
    Overload("", "isCIDR", "string", "bool", succeeds(_prefix)),
    Overload(_CIDR, "ip", "", _IP, lambda cidr: opaque(_IP, str(_prefix(cidr)[0]))),
    Overload(_CIDR, "prefixLength", "", "int", lambda cidr: _prefix(cidr)[1]),
    Overload(_CIDR, "masked", "", _CIDR, lambda cidr: opaque(_CIDR, str(_network(cidr)))),
    *(Overload(_CIDR, "containsIP", each, "bool", _contains_ip) for each in ("string", _IP)),
    *(Overload(_CIDR, "containsCIDR", each, "bool", _contains_cidr) for each in ("string", _CIDR)),
    *(Overload("", "string", each, "string", lambda it: it["text"]) for each in (_IP, _CIDR)),
]
