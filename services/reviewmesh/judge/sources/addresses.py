"""Which addresses an agent's URL may reach: public unicast ones, and those that the operator allows.

The ranges are spelled out because `ipaddress.is_global` differs between Python patch releases.
"""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_network

Address = IPv4Address | IPv6Address

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_SPECIAL = tuple(
    ip_network(network)
    for network in (
        "0.0.0.0/8",  # this host
        "10.0.0.0/8",
        "100.64.0.0/10",  # carrier NAT and overlay networks
        "127.0.0.0/8",
        "168.63.129.16/32",  # Azure's host agent, which has a public number
        "169.254.0.0/16",  # link-local, with cloud metadata
        "172.16.0.0/12",
        "192.0.0.0/24",  # protocol assignments
        "192.0.2.0/24",  # documentation
        "192.88.99.0/24",  # 6to4 relays
        "192.168.0.0/16",
        "198.18.0.0/15",  # benchmarking
        "198.51.100.0/24",  # documentation
        "203.0.113.0/24",  # documentation
        "224.0.0.0/3",  # multicast, reserved and broadcast
        "2001::/23",  # protocol assignments, with Teredo
        "2001:db8::/32",  # documentation
        "2002::/16",  # 6to4, which tunnels to any IPv4 address
        "3fff::/20",  # documentation
    )
)


def permitted(address: Address, allowed: Sequence[str] = ()) -> bool:
    """Whether a connection may be opened. `allowed` holds CIDR networks; a malformed one raises."""
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    return any(address in ip_network(network, strict=False) for network in allowed) or _public(address)


def _public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        # On an IPv6-only network every IPv4 site resolves into this prefix, so it cannot be refused whole.
        if address in _NAT64:
            return _public(IPv4Address(address.packed[-4:]))
        if address.scope_id or address not in _GLOBAL_UNICAST:
            return False
    return not any(address in network for network in _SPECIAL)
