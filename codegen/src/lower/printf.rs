//! `printf`, which appends a record to a buffer that Intel's runtime prints when the kernel has ended.
//!
//! The buffer's first dword is the size in use. A record is the host's address of the format, and for each argument a
//! dword with its type, another with its length if it is a vector, and the value.

use attrium_ir::{ConstantKind, RmwOp, Value};

use super::pointer::{Pointer, Space};
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::globals::address;
use crate::mir::{Alu, Builder, Class, Fixed, Relation, Shape, Src, Ty};

const BUFFER_BYTES: i64 = 4 << 20;

/// The runtime's number for a string, and for a pointer.
const STRING: i64 = 5;
const POINTER: i64 = 7;

/// Its numbers for a scalar and for a vector of a type.
fn codes(ty: Ty) -> [i64; 2] {
    match ty {
        Ty::B => [3, 9],
        Ty::W => [3, 10],
        Ty::Q => [6, 12],
        Ty::F => [4, 13],
        Ty::Df => [8, 14],
        _ => [3, 11],
    }
}

/// The last letter of each conversion that takes an argument.
fn conversions(format: &[u8]) -> Vec<u8> {
    let (mut letters, mut rest) = (Vec::new(), format.iter());
    while rest.any(|&byte| byte == b'%') {
        letters.extend(rest.find(|byte| b"%diouxXaAeEfFgGcsp".contains(byte)).filter(|&&byte| byte != b'%'));
    }
    letters
}

impl<'a> Lowering<'a, '_> {
    /// The bytes of a string literal, up to its zero.
    fn literal(&self, value: Value) -> Result<&'a [u8]> {
        let module = self.cx.module;
        let base = module.pointer_base(
            Some(self.body),
            value,
            attrium_ir::Through::CASTS | attrium_ir::Through::ZERO_OFFSETS,
        );
        let bytes = address(module, base).and_then(|(id, offset)| {
            match module
                .pools
                .constant_kind(module[id].variable().filter(|variable| variable.constant)?.initializer?)?
            {
                ConstantKind::Data(bytes) => bytes.get(offset as usize..)?.split(|&byte| byte == 0).next(),
                ConstantKind::Zero => Some(&[][..]),
                _ => None,
            }
        });
        bytes.map_or_else(
            || unsupported("a `printf` whose format, or whose argument for `%s`, is no string literal"),
            Ok,
        )
    }

    /// The host's address of a string, as two dwords.
    fn string(&mut self, bytes: &[u8]) -> Parts {
        let strings = &mut self.shared.storage.strings;
        let offset = Src::Imm(strings.len() as u64, Ty::Q);
        strings.extend(bytes.iter().chain(&[0]));
        let start = self.b.fixed(Fixed::Strings, Shape::scalar(Class::Uniform, Ty::Q));
        let address = self.b.add(start, offset);
        self.b.reinterpret(&[address], Ty::D)
    }

    fn printed(&mut self, value: Value, conversion: u8) -> Result<Parts> {
        if conversion == b's' {
            return Ok([vec![Src::int(STRING, Ty::D)], self.string(self.literal(value)?)].concat());
        }
        let (scalar, mut parts) = (self.element_of(value)?, self.operand(value)?);
        let count = parts.len();
        for part in &mut parts {
            *part = match scalar.ty {
                Ty::Hf | Ty::BfBits => self.b.alu(Alu::Mov, Ty::F, &[*part]),
                Ty::B | Ty::W if count == 1 => self.b.dword(*part),
                _ => *part,
            };
        }
        let ty = parts[0].ty();
        let code =
            if conversion == b'p' && ty == Ty::Q { POINTER } else { codes(ty)[usize::from(count > 1)] };
        // Narrow elements lie side by side, in the room of as many dwords.
        parts.resize(count * (4 / ty.bytes()).max(1) as usize, Src::Imm(0, ty));
        let header = [code, count as i64].map(|number| Src::int(number, Ty::D));
        Ok([&header[..if count > 1 { 2 } else { 1 }], &self.b.reinterpret(&parts, Ty::D)].concat())
    }

    pub(super) fn printf(&mut self, args: &[Value]) -> Result<Parts> {
        let Some((&format, args)) = args.split_first() else {
            return unsupported("a `printf` without a format");
        };
        let format = self.literal(format)?;
        let (mut record, conversions) = (self.string(format), conversions(format));
        if args.len() < conversions.len() {
            return unsupported("a `printf` with fewer arguments than its format takes");
        }
        for (&arg, conversion) in args.iter().zip(conversions) {
            record.extend(self.printed(arg, conversion)?);
        }
        let (b, size) = (&mut *self.b, 4 * record.len() as i64);
        let buffer =
            Pointer::new(Space::Global, b.fixed(Fixed::Printf, Shape::scalar(Class::Uniform, Ty::Q)), 4);
        let start = b.update_atomically(RmwOp::Add, buffer, Src::int(size, Ty::D))?.cast(Ty::Ud);
        let offset = b.widen(start);
        let target = b.advance(buffer, offset, 4);
        let has_room = |b: &mut Builder, size: i64| {
            b.compare(Relation::Le, start, Src::int((BUFFER_BYTES - size).max(0), Ty::Ud))
        };
        let (fits, failure) = (has_room(b, size), Src::int(-1, Ty::D));
        b.either(fits, |b, fits| {
            if fits {
                return b.store_run(target, &record).map(|()| vec![Src::Imm(0, Ty::D)]);
            }
            // All ones tell the runtime that no record follows.
            let can_mark = has_room(b, 4);
            b.either(can_mark, |b, can| b.store_run(target, &[failure][..can.into()]).map(|()| vec![failure]))
        })
    }
}
