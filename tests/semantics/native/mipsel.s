# `enter` of driver.c.
    .macro registers general, floating
    .irp n, 0, 2, 4, 6
    \floating $f\n, 256 + 8 * \n($s0)
    .endr
    .irp n, 0, 1, 2, 3
    \general $a\n, 96 + 16 * \n($s0)
    .endr
    \general $v0, 96 + 16 * 4($s0)
    \general $v1, 96 + 16 * 5($s0)
    .endm

    .globl enter
enter:
    addiu $sp, $sp, -24
    sw $ra, 20($sp)
    sw $s0, 16($sp)
    move $s0, $a0
    move $t9, $a1
    lw $t0, 16($s0)
    ctc1 $t0, $31
    lw $t0, 24($s0)
    mtlo $t0
    lw $t0, 28($s0)
    mthi $t0
    registers lw, ldc1
    jalr $t9
    registers sw, sdc1
    cfc1 $t0, $31
    sw $t0, 16($s0)
    mflo $t0
    sw $t0, 24($s0)
    mfhi $t0
    sw $t0, 28($s0)
    lw $ra, 20($sp)
    lw $s0, 16($sp)
    addiu $sp, $sp, 24
    jr $ra
