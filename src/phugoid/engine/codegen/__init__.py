"""From CasADi graphs to cached machine code that works on several samples at once.

`emit` writes a kernel as LLVM IR. It reads the formulas as a `graph` of instructions and turns each
into `vector` arithmetic, with the functions of `elementary` and the loads, stores and calls of
`transfers`. A `listing` puts that in order as text, and `machine` compiles and keeps it.
"""
