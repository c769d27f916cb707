# `enter` of driver.c.
    .macro load move, register, at
    \move \at(%r12), %\register
    .endm
    .macro store move, register, at
    \move %\register, \at(%r12)
    .endm
    .macro registers direction
    .set offset, 96
    .irp register, rdi, rsi, r8, r9, r10, r11, rax, rbx, rcx, rdx
    \direction movq, \register, offset
    .set offset, offset + 16
    .endr
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    \direction movups, xmm\n, offset
    .set offset, offset + 16
    .endr
    .endm

    .globl enter
enter:
    push %rbx
    push %r12
    push %r13
    mov %rdi, %r12
    mov %rsi, %r13
    pushq 16(%r12)
    popfq
    registers load
    # The last four vector registers carry the high halves of the first four.
    vinsertf128 $1, %xmm4, %ymm0, %ymm0
    vinsertf128 $1, %xmm5, %ymm1, %ymm1
    vinsertf128 $1, %xmm6, %ymm2, %ymm2
    vinsertf128 $1, %xmm7, %ymm3, %ymm3
    call *%r13
    vextractf128 $1, %ymm0, %xmm4
    vextractf128 $1, %ymm1, %xmm5
    vextractf128 $1, %ymm2, %xmm6
    vextractf128 $1, %ymm3, %xmm7
    vzeroupper
    registers store
    pushfq
    popq 16(%r12)
    pop %r13
    pop %r12
    pop %rbx
    ret
