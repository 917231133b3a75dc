"""Every stated limit. Each lies well above real use; input past one is refused quickly."""

MAX_FILE_BYTES = 4_000_000
"""Size of one source file."""

MAX_DESIGN_CHARACTERS = 8_000_000
"""Text of a design, counting a header each time that it is included."""

MAX_DIRECTIVES = 30_000
"""Preprocessor directives met in a design."""

MAX_INCLUDES = 10_000
"""`#include` directives followed in a design."""

MAX_INCLUDE_DEPTH = 100
"""Headers open at once."""

MAX_MACRO_TOKENS = 500_000
"""Tokens that macro calls read and produce in a design."""

MAX_MACRO_NESTING = 100
"""Macro calls inside one another's arguments, and parentheses in an `#if`."""

MAX_DATABASE_BYTES = 64_000_000
"""Size of a `compile_commands.json` or another settings file."""

MAX_ACCESSES = 10_000
"""Memory accesses built for one kernel. Of a very large unroll, only the first lanes are built."""

MAX_BUILD_STEPS = 3_000_000
"""Expressions evaluated in one kernel once its calls are inlined and its loops unrolled."""

MAX_HOST_STEPS = 200_000
"""Expressions evaluated in following a host program. What lies beyond is unknown."""

MAX_SYNTAX_DEPTH = 500
"""Levels of statements and expressions inside one another. Each operator of a chain is a level."""

MAX_CALL_DEPTH = 256
"""Functions that are inlined into one another."""

MAX_TEMPLATE_DEPTH = 300
"""Templates that instantiate one another."""

MAX_INSTANTIATIONS = 20_000
"""Functions and classes instantiated in a design."""

MAX_CONSTEXPR_STEPS = 200_000
"""Operations spent on one constant expression."""

MAX_VENDOR_FILE_BYTES = 512_000_000
"""Size of one file of a vendor report, or of a profile."""

MAX_STATEMENTS = 20_000
"""Statements in one function, class or namespace."""

MAX_DECLARATIONS = 50_000
"""Top-level declarations in a design."""
