//! The vISA simulator, on kernels written by hand: what it computes, and what it refuses.

use attrium_simulator::launch::{Argument, Launch};
use attrium_simulator::visa::simulate;

/// Runs `code` in one thread, and returns what it leaves in `R`. The second argument counts dwords upwards.
fn run(code: &str) -> Result<Vec<Option<i32>>, String> {
    let text = format!(
        ".decl LID_X v_type=G type=uw num_elts=16
         .decl ARG0 v_type=G type=uq num_elts=1
         .decl ARG1 v_type=G type=uq num_elts=1
         .decl R v_type=G type=d num_elts=16
         .decl T v_type=G type=d num_elts=32
         .decl F v_type=G type=f num_elts=16
         .decl Q v_type=G type=uq num_elts=16
         .decl AP v_type=G type=d num_elts=8
         .decl BASE v_type=G type=uq num_elts=1 alias=<AP, 0>
         .decl P v_type=P num_elts=16
         .decl A v_type=A num_elts=16
         .input LID_X offset=64 size=32
         .input ARG0 offset=128 size=8
         .input ARG1 offset=136 size=8
         .function \"main\"
         main:
         mov (M1, 16) R(0,0)<1> LID_X(0,0)<1;1,0>
         {}
         lsc_store.ugm (M1_NM, 1) flat[ARG0]:a64 R:d32x16t
         ret (M1, 1)
         .function \"double\"
         double:
         cmp.eq (M1, 16) P R(0,0)<1;1,0> 1:d
         (P) ret (M1, 16)
         add (M1, 16) R(0,0)<1> R(0,0)<1;1,0> R(0,0)<1;1,0>
         ret (M1, 16)",
        code.replace(" | ", "\n").replace("$r", "R(0,0)<1;1,0>").replace("$R", "R(0,0)<1>")
    );
    let launch = Launch::new("k", vec![Argument::ints(&[0; 16]), Argument::ints(&Vec::from_iter(0..256))]);
    let buffers = simulate(&text, &launch.with_size(16, 16)).map_err(|error| error.to_string())?;
    let word = |b: &[Option<u8>]| Some(i32::from_le_bytes([b[0]?, b[1]?, b[2]?, b[3]?]));
    Ok(buffers.0[0].chunks(4).map(word).collect())
}

/// A payload for 4 x 4 blocks of a 16 x 16 surface, but for its Y.
const PAYLOAD: &str = "mov (M1_NM, 1) BASE(0,0)<1> ARG1(0,0)<0;1,0> | mov (M1_NM, 1) AP(0,2)<1> 63:d
    mov (M1_NM, 1) AP(0,3)<1> 15:d | mov (M1_NM, 1) AP(0,4)<1> 63:d | mov (M1_NM, 1) AP(0,5)<1> 14:d
    mov (M1_NM, 1) AP(0,7)<1> 0x303:d";
const ROW_2: &str = "mov (M1_NM, 1) AP(0,6)<1> 2:d";
const LOAD: &str = "raw_sends.15.1.0.1 (M1_NM, 1) 0x0:ud 0x2100403:ud AP.0 %null.0 R.0";

#[test]
fn lanes_get_the_values_that_the_specification_gives() {
    let block = format!("{PAYLOAD} | {ROW_2} | {LOAD}");
    let transposed = block.replace("0x2100403", "0x2108403");
    let cases = [
        ("mov (M1, 8) $R R(0,1)<4;2,0>", [1, 1, 5, 5, 9, 9]),
        ("add (M2, 4) R(0,2)<1> (-)R(0,2)<1;1,0> 0xffff:w", [0, 1, -3, -4, -5, -6]),
        ("add (M1, 8) $R $r 0xfedcba98:v", [-8, -6, -4, -2, 0, 2]),
        ("shl (M1, 16) $R $r 33:d", [0, 2, 4, 6, 8, 10]),
        ("setp (M1_NM, 16) P 0x12:uw | (!P) sel (M1, 16) $R $r -1:d", [0, -1, 2, 3, -1, 5]),
        ("setp (M1_NM, 16) P 0x12:uw | (P.any) mov (M1, 16) $R 7:d", [7; 6]),
        ("mov (M1, 16) $R 0x7f800000:f", [i32::MAX; 6]),
        ("bfn.xe8 (M1, 16) $R $r 3:d 5:d", [1, 1, 3, 3, 5, 5]),
        ("and (M1, 16) $R T(0,0)<1;1,0> 0:d", [0; 6]),
        ("cmp.lt (M1, 16) P $r 3:d | (P) goto (M1, 16) a | mov (M1, 16) $R 9:d | a:", [0, 1, 2, 9, 9, 9]),
        ("a: | add (M1, 16) $R $r 3:d | cmp.lt (M1, 16) P $r 7:d | (P) goto (M1, 16) a", [9, 7, 8, 9, 7, 8]),
        ("goto (M1, 16) a | mov (M1_NM, 16) $R 9:d | a:", [0, 1, 2, 3, 4, 5]),
        ("cmp.ne (M1, 16) P $r 3:d | (P) call (M1, 16) double | add (M1, 16) $R $r 1:d", [1, 2, 5, 4, 9, 11]),
        ("addr_add (M1_NM, 1) A(0)<1> &R 8:uw | mov (M1, 16) $R r[A(0),4]<0;1,0>:d", [3; 6]),
        (
            "mov (M1, 16) Q(0,0)<1> ARG1(0,0)<0;1,0> | lsc_atomic_iadd.ugm (M1, 16) R:d32 flat[Q]:a64 R %null",
            [0, 0, 1, 3, 6, 10],
        ),
        (&block, [46, 47, 0, 0, 62, 63]),
        (&transposed, [46, 62, 78, 94, 47, 63]),
    ];
    for (code, wanted) in cases {
        assert_eq!(run(code).unwrap()[..6], wanted.map(Some), "{code}");
    }
}

#[test]
fn rounding_follows_the_mode_unless_the_instruction_is_approximate() {
    let cases = [
        (0x4c0, "divm (M1, 16) F(0,0)<1> 0x3f800000:f 0x40400000:f", 0x3eaa_aaab),
        (0x4f0, "divm (M1, 16) F(0,0)<1> 0x3f800000:f 0x40400000:f", 0x3eaa_aaaa),
        (0x4d0, "mov (M1, 16) F(0,0)<1> 0x1000001:d", 0x4b80_0001),
        (0x4c0, "inv (M1, 16) F(0,0)<1> 0x40400000:f", 0x3eaa_aaaa),
        (0x4c0, "inv (M1, 16) F(0,0)<1> 0x40000000:f", 0x3f00_0000),
    ];
    for (mode, instruction, wanted) in cases {
        let code = format!(
            ".decl BITS v_type=G type=d num_elts=16 alias=<F, 0>
             mov (M1_NM, 1) %cr0(0,0)<1> {mode}:ud | {instruction} | mov (M1, 16) $R BITS(0,0)<1;1,0>"
        );
        assert_eq!(run(&code).unwrap()[0], Some(wanted), "{code}");
    }
}

#[test]
fn what_was_never_set_spreads_to_the_output() {
    let found = run("mov (M1, 2) T(0,0)<2> 1:d | add (M1, 16) $R $r T(0,0)<1;1,0>").unwrap();
    assert_eq!(found[..4], [Some(1), None, Some(3), None]);
}

#[test]
fn what_is_undefined_is_an_error() {
    let unset_field = format!("{PAYLOAD} | {LOAD}");
    let wrong_length =
        format!("{PAYLOAD} | {ROW_2} | raw_sends.15.1.0.2 (M1_NM, 1) 0x0:ud 0x2200403:ud AP.0 %null.0 T.0");
    let bad_pitch = format!("{PAYLOAD} | {ROW_2} | mov (M1_NM, 1) AP(0,4)<1> 64:d | {LOAD}");
    let cases = [
        ("frob (M1, 16) $R $r", "line 18: no such instruction"),
        ("mov (M1, 16) $R V(0,0)<1;1,0>", "not declared"),
        ("mov (M1, 16) $R R(0,1)<1;1,0>", "out of bounds"),
        ("mov (M1, 16) R(0,0)<0> 0:d", "illegal stride"),
        ("shr (M1, 16) $R $r 1:d", "does not take these types"),
        ("add (M1, 16) F(0,0)<1> 0x0:f 0x0:f", "denormals"),
        ("cmp.eq (M1, 16) P T(0,0)<1;1,0> 0:d | (P) goto (M1, 16) a | a:", "predicate is undefined"),
        ("lsc_load.ugm (M1, 16) R:d32 flat[Q]:a64", "address is undefined"),
        ("lsc_load.ugm (M1_NM, 1) T:d32x32t flat[ARG0]:a64", "no memory has 128 bytes"),
        ("addr_add (M1_NM, 1) A(0)<1> &R 64:uw | mov (M1, 16) $R r[A(0),0]<0;1,0>:d", "out of bounds"),
        (
            "cmp.eq (M1, 16) P $r 0:d | (P) goto (M1, 16) a | jmp (M1, 1) b | a: | barrier | b:",
            "passes waiting",
        ),
        ("cmp.eq (M1, 16) P $r 0:d | (P) goto (M1, 16) a | barrier | a:", "only some lanes"),
        ("goto (M1, 16) double", "another function"),
        (&unset_field, "payload is undefined"),
        (&wrong_length, "differ in size"),
        (&bad_pitch, "pitch"),
    ];
    for (code, wanted) in cases {
        let error = run(code).expect_err(code);
        assert!(error.contains(wanted), "{error}");
    }
}
