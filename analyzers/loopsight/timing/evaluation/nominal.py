"""Stand-ins for the counts that nothing binds."""

import msgspec

from loopsight.targets.releases import Record, read_data


class Nominal(Record, frozen=True):
    single: int
    nested: int
    deep: int
    data_trips: int
    work_group: int
    least_side: int


NOMINAL = msgspec.convert(read_data("nominal.toml"), Nominal)
