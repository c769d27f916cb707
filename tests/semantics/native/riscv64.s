# `enter` of driver.c.
    .macro registers general, floating
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    \general a\n, 96 + 16 * \n(s0)
    \floating fa\n, 256 + 16 * \n(s0)
    .endr
    .endm

    .globl enter
enter:
    addi sp, sp, -16
    sd ra, 0(sp)
    sd s0, 8(sp)
    mv s0, a0
    mv t1, a1
    registers ld, fld
    jalr t1
    registers sd, fsd
    ld ra, 0(sp)
    ld s0, 8(sp)
    addi sp, sp, 16
    ret
