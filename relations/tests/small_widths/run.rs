//! Runs the generated functions by LLVM's language reference. It shares nothing with the analysis.

use std::collections::{HashMap, HashSet};

use attrium_ir::{
    BinaryOp, BlockId, CastOp, EntityRef, Flags, GlobalId, InstId, IntPredicate, Module, Op, Value,
};

/// `None` is poison. The overflow bit of a pair lies above its number.
type Number = Option<i128>;

/// What the runs have come across.
#[derive(Default)]
pub struct Seen {
    pub blocks: HashSet<(GlobalId, BlockId)>,
    /// The flags that would have made poison of an instruction.
    pub broken: HashMap<(GlobalId, InstId), Flags>,
}

pub struct Run<'r> {
    pub module: &'r Module,
    pub seen: &'r mut Seen,
    pub memory: Vec<Number>,
    pub fuel: u32,
    /// Decides what `freeze` makes of poison.
    pub random: fastrand::Rng,
}

fn signed(number: i128, bits: u32) -> i128 {
    number << (128 - bits) >> (128 - bits)
}

fn cut(number: i128, bits: u32) -> i128 {
    number & ((1 << bits) - 1)
}

/// The result, and the flags that do not hold of it.
fn binary(op: BinaryOp, bits: u32, a: i128, b: i128) -> Option<(i128, Flags)> {
    let (x, y, shift) = (signed(a, bits), signed(b, bits), Some(b).filter(|&by| by < bits.into()));
    let (whole, as_signed) = match op {
        BinaryOp::Add => (a + b, x + y),
        BinaryOp::Sub => (a - b, x - y),
        BinaryOp::Mul => (a * b, x * y),
        BinaryOp::Shl => (a << shift?, x << b),
        BinaryOp::LShr => {
            return Some((a >> shift?, if a >> b << b == a { Flags::empty() } else { Flags::EXACT }));
        }
        BinaryOp::Or => return Some((a | b, if a & b == 0 { Flags::empty() } else { Flags::DISJOINT })),
        BinaryOp::AShr => (x >> shift?, 0),
        BinaryOp::UDiv => (a / b, 0),
        BinaryOp::URem => (a % b, 0),
        BinaryOp::SDiv => (x / y, 0),
        BinaryOp::SRem => (x % y, 0),
        BinaryOp::And => (a & b, 0),
        _ => (a ^ b, 0),
    };
    let mut broken = Flags::empty();
    broken.set(Flags::NUW, cut(whole, bits) != whole);
    broken.set(Flags::NSW, signed(as_signed, bits) != as_signed);
    Some((cut(whole, bits), broken))
}

fn intrinsic(name: &str, bits: u32, a: i128, b: i128) -> Number {
    let (x, y, length) = (signed(a, bits), signed(b, bits), 128 - a.leading_zeros());
    let words: Vec<&str> = name.split('.').collect();
    let result = match words[1..] {
        [op, "with", ..] => {
            let flag = if op.starts_with('u') { Flags::NUW } else { Flags::NSW };
            let op = BinaryOp::ALL.iter().find(|known| known.keyword() == &op[1..])?;
            let (result, broken) = binary(*op, bits, a, b)?;
            return Some(result | i128::from(broken.contains(flag)) << bits);
        }
        ["umin", _] => a.min(b),
        ["umax", _] => a.max(b),
        ["smin", _] => x.min(y),
        ["smax", _] => x.max(y),
        ["uadd", ..] => (a + b).min((1 << bits) - 1),
        ["usub", ..] => (a - b).max(0),
        ["abs", _] if b == 1 && a == 1 << (bits - 1) => return None,
        ["abs", _] => x.abs(),
        ["ctpop", _] => a.count_ones().into(),
        _ if a == 0 && b == 1 => return None,
        ["ctlz", _] => (bits - length).into(),
        _ => a.trailing_zeros().min(bits).into(),
    };
    Some(cut(result, bits))
}

fn compare(predicate: IntPredicate, bits: u32, a: i128, b: i128) -> bool {
    let keyword = predicate.keyword();
    let order = if keyword.starts_with('s') { signed(a, bits).cmp(&signed(b, bits)) } else { a.cmp(&b) };
    match &keyword[keyword.len() - 2..] {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        _ => order.is_ge(),
    }
}

impl Run<'_> {
    /// The places of the bytes of a number at an address, from the lowest.
    fn bytes(&self, address: i128, bits: u32) -> Vec<usize> {
        let mut all: Vec<usize> = (address as usize..).take(bits.div_ceil(8) as usize).collect();
        if self.module.layout.big_endian {
            all.reverse();
        }
        all
    }

    /// The result; `None` if the run fails, takes too long or has undefined behaviour.
    pub fn call(&mut self, function: GlobalId, arguments: &[Number]) -> Option<Number> {
        let (module, body) = (self.module, self.module[function].body()?);
        let attributes = module.pools.attr_list(module[function].function()?.attributes);
        let is_undefined = |at: usize| {
            arguments[at].is_none()
                && module.pools.attr_set(attributes.param(at)).has(attrium_ir::AttrKind::NoUndef)
        };
        (!(0..arguments.len()).any(is_undefined)).then_some(())?;
        let (mut values, mut block) = (vec![None; body.inst_count()], BlockId::ENTRY);
        loop {
            self.seen.blocks.insert((function, block));
            self.fuel = self.fuel.checked_sub(1)?;
            for id in body.block_insts(block) {
                let (inst, operands) = (body[id], body.operands(id));
                let get = |at: usize| {
                    let value: Value = *operands.get(at)?;
                    let local = value
                        .as_inst()
                        .map(|it| values[it.index()])
                        .or(value.as_arg().map(|at| arguments[at as usize]));
                    local.unwrap_or(module.pools.as_unsigned(value).map(i128::from))
                };
                let width =
                    |at: usize| module.pools.int_bits(module.type_of(body, operands[at])).unwrap_or(64);
                let (a, b, bits) = (get(0), get(1), module.pools.int_bits(inst.ty).unwrap_or(64));
                let unless = |is_broken: bool, flag| (!is_broken || !inst.flags.contains(flag)).then_some(());
                values[id.index()] = match inst.op {
                    Op::Ret => return Some(a),
                    Op::Br | Op::CondBr | Op::Switch => {
                        let at = match inst.op {
                            Op::Br => 0,
                            Op::CondBr => 2 - a? as usize,
                            _ => a.map(|_| {
                                (2..operands.len()).step_by(2).find(|&at| get(at) == a).map_or(1, |at| at + 1)
                            })?,
                        };
                        block = operands[at].as_block()?;
                        break;
                    }
                    Op::Alloca { .. } => {
                        self.memory.extend([None; 4]);
                        Some(self.memory.len() as i128 - 4)
                    }
                    Op::Gep(_) => a.zip(b).map(|(a, b)| a + b),
                    Op::Load(_) => self
                        .bytes(a?, bits)
                        .iter()
                        .rev()
                        .try_fold(0, |all, &at| Some(all << 8 | self.memory[at]?)),
                    Op::Store(_) => {
                        for (index, at) in self.bytes(b?, width(0)).into_iter().enumerate() {
                            self.memory[at] = a.map(|a| a >> (8 * index) & 255);
                        }
                        None
                    }
                    Op::Binary(op) => {
                        let divides =
                            matches!(op, BinaryOp::UDiv | BinaryOp::URem | BinaryOp::SDiv | BinaryOp::SRem);
                        let overflows = op.keyword().starts_with('s')
                            && b == Some(cut(-1, bits))
                            && a.is_none_or(|a| a == 1 << (bits - 1));
                        (!divides || b? != 0 && !overflows).then_some(())?;
                        let result = a.zip(b).and_then(|(a, b)| binary(op, bits, a, b));
                        result.inspect(|result| {
                            *self.seen.broken.entry((function, id)).or_default() |= result.1
                        });
                        result.filter(|result| !result.1.intersects(inst.flags)).map(|result| result.0)
                    }
                    Op::ICmp(predicate) => a.zip(b).and_then(|(a, b)| {
                        unless((signed(a, width(0)) < 0) != (signed(b, width(0)) < 0), Flags::SAMESIGN)?;
                        Some(compare(predicate, width(0), a, b).into())
                    }),
                    Op::Cast(op) => a.and_then(|a| {
                        let x = signed(a, width(0));
                        unless(x < 0, Flags::NNEG)
                            .and(unless(cut(a, bits) != a, Flags::NUW))
                            .and(unless(signed(a, bits) != x, Flags::NSW))?;
                        Some(cut(if op == CastOp::SExt { x } else { a }, bits))
                    }),
                    Op::Select => a.and_then(|a| get(2 - a as usize)),
                    Op::Freeze => a.or_else(|| Some(cut(self.random.i128(..), bits))),
                    Op::ExtractValue => {
                        a.map(|pair| pair >> width_of_pair(module, module.type_of(body, operands[0])))
                    }
                    _ => {
                        let callee = operands[0].as_global()?;
                        let passed: Vec<Number> = (1..operands.len()).map(get).collect();
                        match &*module.display_name(callee) {
                            name if name.starts_with("llvm.") => b
                                .zip(passed.get(1).copied().unwrap_or(Some(0)))
                                .and_then(|(a, b)| intrinsic(name, width(1), a, b)),
                            _ => self.call(callee, &passed)?,
                        }
                    }
                };
            }
        }
    }
}

fn width_of_pair(module: &Module, pair: attrium_ir::TypeId) -> u32 {
    module.pools.element_type(pair, 0).and_then(|first| module.pools.int_bits(first)).unwrap()
}
