// `enter` of driver.c.
    .macro registers move
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
    \move x\n, [x19, 96 + 16 * (9 - \n)]
    .endr
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    \move q\n, [x19, 256 + 16 * \n]
    .endr
    .endm

    .globl enter
enter:
    stp x19, x30, [sp, -16]!
    mov x19, x0
    mov x16, x1
    ldr x0, [x19, 16]
    msr nzcv, x0
    registers ldr
    blr x16
    registers str
    mrs x0, nzcv
    str x0, [x19, 16]
    ldp x19, x30, [sp], 16
    ret
