//! What the reader makes of good text, and where it points in bad.

use llvm_reader::*;

const SAMPLE: &str = include_str!("sample.ll");

#[test]
fn declarations_have_their_facts() -> Result {
    let module = Module::read(SAMPLE)?;
    module.check()?;
    assert_eq!(module.triple.as_ref().unwrap().0, "x86_64-unknown-linux-gnu");
    assert!(module.has_flag("PIC Level") && !module.has_flag("PIE Level"));
    assert_eq!(module.flag("target-abi").unwrap().value, FlagValue::Text("lp64".into()));
    let local = &module[module.find("tlsé").unwrap()];
    assert_eq!((local.thread_local, local.align), (Some(TlsModel::InitialExec), Some(8)));
    assert_eq!(
        (local.section.as_deref(), &local.comdat),
        (Some(&b".tdata"[..]), &Some("shared".into()))
    );
    assert_eq!(local.name.to_string(), "\"tls\\C3\\A9\"");
    let outside = &module[module.find("outside").unwrap()];
    assert!(!outside.dso_local && !outside.is_emitted());
    assert!(module[module.find(Name::Number(0)).unwrap()].dso_local);
    let sum = &module[module.find("sum").unwrap()];
    assert_eq!(module.types.show(sum.ty).to_string(), "i32 (ptr, ...)");
    let names: Vec<_> =
        module.attributes(sum.attributes).map(|attribute| &attribute.name).collect();
    assert_eq!(names, ["uwtable", "memory", "alignstack", "target-features"]);
    assert_eq!(module.attribute(sum.attributes, "target-features").unwrap().text(), "+avx,-sse4a");
    Ok(())
}

#[test]
fn a_body_has_its_blocks_types_and_details() -> Result {
    let module = Module::read(SAMPLE)?;
    let mut reader = Reader::new(&module);
    let body = reader.body(module.find("sum").unwrap())?;
    let listed: Vec<_> = body
        .insts
        .iter()
        .map(|inst| format!("{} {}", inst.opcode, body.types.show(inst.ty)))
        .collect();
    let expected = "alloca ptr, br void, phi i32, add i32, getelementptr ptr, load i16, cmpxchg { i16, i1 }, \
        extractvalue i1, switch void, shufflevector <4 x float>, fcmp <4 x i1>, call i32, call void, invoke i32, \
        landingpad { ptr, i32 }, resume void, ret void";
    assert_eq!(listed.join(", "), expected);
    let successors: Vec<Vec<_>> = (0..5).map(|block| body.successors(block).collect()).collect();
    assert_eq!(successors, [&[1][..], &[1, 2], &[4, 3], &[], &[]]);
    let [phi, add, _, load] = &body.insts[2..6] else { unreachable!() };
    assert_eq!(body.operands(phi)[2].value, Value::Local(add.result.unwrap()));
    assert_eq!((add.flags, body.location(add)), (Flags::NUW | Flags::NSW, Some(4)));
    let Detail::Access(access) = load.detail else { panic!("{load:?}") };
    assert_eq!((access.ordering, access.align_log2), (Some(Ordering::Acquire), Some(1)));
    assert_eq!(&SAMPLE[access.scope.range()], "singlethread");
    assert_eq!(body.intrinsic(&body.insts[11]), Some("smax.i32"));
    assert_eq!(body.locals[body.insts[11].result.unwrap().index()].name, Name::Number(2));
    let call = body.call(&body.insts[13]).unwrap();
    assert_eq!((call.convention.name(), call.fixed_arguments), ("fastcc", Some(1)));
    assert_eq!(
        body.arguments(&body.insts[13]).nth(1).unwrap().0.value,
        Value::Float(2f64.to_bits())
    );
    Ok(())
}

#[test]
fn literals_have_their_bits() -> Result {
    const MAX: u64 = u64::MAX;
    for (literal, words) in [
        ("i8 255", &[MAX][..]),
        ("i1 true", &[MAX]),
        ("i8 257", &[1]),
        ("i64 18446744073709551615", &[MAX]),
        ("i128 18446744073709551615", &[MAX, 0]),
        ("i128 -18446744073709551617", &[MAX, MAX - 1]),
        ("i65 18446744073709551616", &[0, MAX]),
        ("i32 u0x1F", &[31]),
        ("i32 s0x1F", &[MAX]),
        ("float -1.5e+00", &[0xbfc0_0000]),
        ("float 0x36A0000000000000", &[1]),
        ("float 0x7FF4000000000000", &[0x7fa0_0000]),
        ("half 65504.0", &[0x7bff]),
        ("bfloat 0xR3F80", &[0x3f80]),
        ("x86_fp80 0xK3FFF8000000000000000", &[1 << 63, 0x3fff]),
        ("fp128 0xL00000000000000013FFF000000000000", &[1, 0x3fff << 48]),
    ] {
        let text = format!("@g = global {literal}");
        let module = Module::read(&text)?;
        let mut reader = Reader::new(&module);
        let found = match reader.value(module.globals[0].constants().next().unwrap())?.value {
            Value::Int(value) => Constant::Wide([value as u64].into()),
            Value::Float(bits) => Constant::Wide([bits].into()),
            Value::Constant(id) => reader.constant(id).clone(),
            other => panic!("{other:?}"),
        };
        assert_eq!(found, Constant::Wide(words.into()), "{literal}");
    }
    Ok(())
}

#[test]
fn types_are_laid_out_as_the_module_says() -> Result {
    for (layout, ty, expected) in [
        ("e", "{ i8, i64 }", Some((12, 12, 4))),
        ("e-i64:64", "{ i8, i64 }", Some((16, 16, 8))),
        ("e", "<{ i8, i32 }>", Some((5, 5, 1))),
        ("e", "[3 x i24]", Some((12, 12, 4))),
        ("e-f80:128", "x86_fp80", Some((10, 16, 16))),
        ("e-i64:64", "i200", Some((25, 32, 8))),
        ("e", "<3 x i32>", Some((12, 16, 16))),
        ("e-p:32:32-p7:160:256:256:32", "{ ptr, ptr addrspace(7) }", Some((64, 64, 32))),
        ("e", "<vscale x 2 x i64>", None),
        ("e", "%itself", None),
        ("e", "[18446744073709551615 x i16]", None),
    ] {
        let text = format!(
            "target datalayout = \"{layout}\" %itself = type {{ %itself }} @g = external global {ty}"
        );
        let module = Module::read(&text)?;
        let found =
            Layouts::new(module.layout.clone().unwrap()).of(&module.types, module.globals[0].ty);
        assert_eq!(
            found.map(|Layout { stored, size, align }| (stored, size, align)),
            expected,
            "{ty}"
        );
    }
    Ok(())
}

#[test]
fn every_way_to_type_it_reads_alike() -> Result {
    let outline = |text: &str| -> Result<String> {
        let module = Module::read(text)?;
        let mut reader = Reader::new(&module);
        let body = reader.body(module.find("f").unwrap())?;
        let operands = |inst| {
            body.operands(inst)
                .iter()
                .map(|operand| (operand.ty, operand.value))
                .collect::<Vec<_>>()
        };
        Ok(body.insts.iter().map(|inst| format!("{} {:?}", inst.opcode, operands(inst))).collect())
    };
    let plain = "define void @f(ptr %p) {\n  store <2 x i8> undef, ptr %p\n  store i8 -1, ptr %p\n  ret void\n}\n";
    for text in [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        plain.replace('\n', " ; a } and a \"\r"),
        plain.replace(' ', "\t/* } */\n"),
        plain.replace("%p", "%\"\\70\"").replace("@f", "@\"f\""),
        "define void@f(i8*%p){store<2x i8>undef,<2 x i8>*%p store i8-1,i8*%p ret void}".into(),
    ] {
        assert_eq!(outline(&text)?, outline(plain)?, "{text}");
    }
    Ok(())
}

fn fault(text: &str) -> (&str, String) {
    let error = Module::read(text).and_then(|module| module.check()).expect_err(text);
    (&text[error.span().range()], error.to_string())
}

#[test]
fn faults_are_located() {
    let in_body = [
        ("%a = add i32 %none, 1 ret void", "%none", "`%none` is not defined"),
        ("%a = add i64 %x, 1 ret void", "%x", "`%x` is `i64` here, but `i32` earlier"),
        ("%x = add i32 1, 1 ret void", "%x", "defined twice"),
        ("%5 = add i32 1, 1 %4 = add i32 1, 1 ret void", "%4", "the next that is free is 6"),
        ("%a = frob i32 1", "frob", "expected an instruction"),
        ("%a = add i32 1, 1", "}", "an instruction that ends the block"),
        ("%a = zext i32 %x to i8 ret void", "%a = zext i32 %x to i8", "types of this `zext`"),
        ("%a = store i32 1, ptr null ret void", "%a", "no result"),
        ("%a = fadd float 0.1, 0.0 ret void", "0.1", "a value of type `float`"),
        ("call void @g() ret void", "@g", "not declared"),
        ("ret i32 1", "i32", "type `void`"),
        ("ret void, !dbg !7", "!7", "not defined"),
        ("store i32 1, ptr null, align 3 ret void", "3", "power of two"),
        ("ret “void”", "“", "expected a type, found `“` (U+201C)"),
    ];
    let in_body = in_body
        .map(|(body, at, words)| (format!("define void @f(i32 %x) {{ {body} }}"), at, words));
    let outside = [
        ("define void @f() {", "{", "never closed"),
        ("@g = global [2 x i8] c\"abc\"", "c\"abc\"", "found one of `[3 x i8]`"),
        ("@g = global [2 x i8] [i8 1]", "[i8 1]", "has 2 members"),
        ("@g = global i64 mul (i64 1, i64 2)", "mul", "make it an instruction"),
        ("@g = external global %t", "%t", "not defined"),
        ("declare void @f() declare void @f()", "@f", "defined twice"),
        ("attributes #0 = { newfangled }", "newfangled", "an attribute of LLVM 22"),
        ("target datalayout = \"e-i64:7\"", "\"e-i64:7\"", "`i64:7`"),
        ("source_filename = \"x", "\"", "never closed"),
    ];
    for (text, at, words) in
        in_body.into_iter().chain(outside.map(|(text, at, words)| (text.into(), at, words)))
    {
        let (found, message) = fault(&text);
        assert!(found == at && message.contains(words), "{text}: `{found}`: {message}");
    }
}

#[test]
fn limits_are_named() {
    let deep = |open: &str, inside, close: &str| {
        format!("{}{inside}{}", open.repeat(100_000), close.repeat(100_000))
    };
    for text in [
        format!("@g = external global {}", deep("[1 x ", "i8", "]")),
        format!("@g = external global {}", deep("ptr (", "i8", ")")),
        format!("@g = global ptr {}", deep("bitcast (ptr ", "null", " to ptr)")),
        format!("!0 = {}", deep("!{", "", "}")),
    ] {
        assert!(fault(&text).1.contains("nested more than 128 deep"));
    }
    assert!(
        fault(&format!("@g = global i8 {}", "9".repeat(MAX_DIGITS + 1))).1.contains("20000 digits")
    );
    let group = format!("attributes #0 = {{ {} }}", "cold ".repeat(300));
    assert!(fault(&group.repeat(2)).1.contains("at most 512 attributes"));
    Module::read("define void @f() { %4000000000 = add i8 1, 1 ret void }")
        .unwrap()
        .check()
        .unwrap();
}

#[test]
fn a_type_that_aliases_make_huge_is_shown_in_short() {
    let alias =
        |n: u32| format!("%t{} = type [1 x {{ {} i1 }}]", n + 1, format!("%t{n}, ").repeat(999));
    let text = format!("%t0 = type i8 {} @g = global %t5 0", String::from_iter((0..5).map(alias)));
    let message = fault(&text).1;
    assert!(message.contains("i8, .. }], .. }]") && message.len() < 1000, "{message}");
}

#[test]
fn a_chain_of_named_types_has_no_layout_past_the_limit() -> Result {
    let link = |n: u32| format!("%t{} = type {{ %t{n} }} @g{n} = external global %t{n} ", n + 1);
    let text = format!("%t0 = type i8 {}", String::from_iter((0..200).map(link)));
    let (module, mut layouts) = (Module::read(&text)?, Layouts::new(DataLayout::default()));
    let sized = module.globals.iter().filter_map(|global| layouts.of(&module.types, global.ty));
    assert_eq!(sized.count(), MAX_NESTING as usize);
    Ok(())
}
