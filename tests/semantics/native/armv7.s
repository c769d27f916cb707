@ `enter` of driver.c.
    .macro registers general, floating
    .irp n, 0, 1, 2, 3, 4
    \floating d\n, [r5, 256 + 16 * \n]
    .endr
    .irp n, 0, 1, 2, 3
    \general r\n, [r5, 96 + 16 * \n]
    .endr
    \general r12, [r5, 96 + 16 * 4]
    \general r4, [r5, 96 + 16 * 5]
    .endm

    .globl enter
    .type enter, %function
enter:
    push {r4, r5, r6, lr}
    mov r5, r0
    mov r6, r1
    ldr r0, [r5, 16]
    msr APSR_nzcvq, r0
    ldr r0, [r5, 20]
    vmsr fpscr, r0
    registers ldr, vldr
    blx r6
    registers str, vstr
    mrs r0, APSR
    str r0, [r5, 16]
    vmrs r0, fpscr
    str r0, [r5, 20]
    pop {r4, r5, r6, pc}
