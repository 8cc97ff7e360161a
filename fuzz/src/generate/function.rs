//! Writes one function: its header, its statements, and the values in scope.

use fastrand::Rng;

use super::prelude::any_callback;
use super::{Kind, Plan, Setting, pick};

type Statement = fn(&mut Writer);

/// Each kind of statement, with its weight.
const STATEMENTS: &[(u32, Statement)] = &[
    (8, |w| w.arithmetic()),
    (3, |w| w.conversion()),
    (2, |w| w.integer_intrinsic()),
    (4, |w| w.real_arithmetic()),
    (2, |w| _ = w.condition()),
    (4, |w| w.select()),
    (1, |w| w.freeze()),
    (1, |w| w.pair()),
    (1, |w| w.assume()),
    (4, |w| w.derive_pointer()),
    (1, |w| w.launder_pointer()),
    (8, |w| w.load()),
    (8, |w| w.store()),
    (3, |w| w.spill()),
    (3, |w| w.new_local()),
    (3, |w| w.new_block()),
    (3, |w| w.out_parameter()),
    (2, |w| w.free()),
    (2, |w| w.bulk()),
    (2, |w| w.special_access()),
    (10, |w| w.call_own()),
    (6, |w| w.call_own()),
    (4, |w| w.call_indirect()),
    (4, |w| w.call_unknown()),
    (3, |w| w.recurse()),
    (8, |w| w.branch()),
    (2, |w| w.switch()),
    (3, |w| w.counted_loop()),
    (2, |w| w.irregular_loop()),
    (1, |w| w.pointer_loop()),
    (2, |w| w.open_loop()),
];

/// The statements that a module about one kind of value mostly consists of.
fn theme(kind: Kind) -> &'static [Statement] {
    match kind {
        Kind::Real => &[
            |w| w.real_arithmetic(),
            |w| w.real_arithmetic(),
            |w| w.real_arithmetic(),
            |w| w.select(),
            |w| w.branch(),
            |w| w.call_own(),
        ],
        Kind::Record => {
            &[|w| w.new_block(), |w| w.publish(), |w| w.use_twice(), |w| w.call_own(), |w| w.call_own()]
        }
        Kind::IntPointer => &[
            |w| w.derive_pointer(),
            |w| w.access_nearby(),
            |w| w.out_parameter(),
            |w| w.store(),
            |w| w.select(),
            |w| w.call_own(),
        ],
        _ => &[
            |w| w.arithmetic(),
            |w| w.arithmetic(),
            |w| w.integer_intrinsic(),
            |w| w.conversion(),
            |w| w.freeze(),
            |w| w.select(),
            |w| w.branch(),
            |w| w.call_own(),
            |w| w.call_own(),
        ],
    }
}

/// The statements that may be used, one bit each.
#[derive(Clone, Copy)]
pub struct StatementMask(u32);

impl StatementMask {
    pub fn all() -> Self {
        Self(u32::MAX)
    }

    pub fn thinned(self, rng: &mut Rng) -> Self {
        Self(self.0 & (rng.u32(..) | rng.u32(..)) | 1 << rng.usize(..STATEMENTS.len()))
    }
}

pub struct Writer<'p> {
    pub plan: &'p Plan,
    /// The function's place in the plan.
    pub index: usize,
    pub rng: Rng,
    pub lines: Vec<String>,
    /// The values that dominate this point.
    pub scope: Vec<(Kind, String)>,
    /// The label of the current block.
    pub block: String,
    /// How many branches and loops enclose this point.
    pub depth: u32,
    /// Whether calls may be invokes.
    pub catches: bool,
    allocas: Vec<String>,
    allowed: StatementMask,
    names: u32,
}

impl<'p> Writer<'p> {
    pub fn function(plan: &'p Plan, index: usize, seed: u64, statements: &[u64]) -> String {
        let mut rng = Rng::with_seed(seed);
        let mut writer = Self {
            plan,
            index,
            lines: Vec::new(),
            scope: Vec::new(),
            block: "entry".into(),
            depth: 0,
            catches: rng.u8(..4) == 0,
            allocas: Vec::new(),
            allowed: plan.allowed.thinned(&mut rng),
            names: 0,
            rng,
        };
        let header = writer.header();
        // A setting's constructs work together across functions, which only short ones let them do before an error.
        if let Some(setting) = plan.setting {
            writer.pick(setting.statements())(&mut writer);
        }
        for &seed in statements.iter().step_by(if plan.setting.is_some() { 4 } else { 1 }) {
            writer.rng.seed(seed);
            writer.statement();
        }
        writer.rng.seed(seed.rotate_left(32));
        writer.end();
        let lines: Vec<String> = writer.allocas.into_iter().chain(writer.lines).collect();
        format!("{header} {{\nentry:\n{}\n}}\n", lines.join("\n"))
    }

    fn header(&mut self) -> String {
        let (plan, rng) = (self.plan, &mut self.rng);
        let signature = &plan.functions[self.index];
        let linkage = match rng.u8(..16) {
            _ if self.index == 0 => "",
            roll if plan.closed || roll < 7 => "internal ",
            7 | 8 => "weak ",
            9 | 10 => "linkonce_odr ",
            _ => "",
        };
        let mut parameters = Vec::new();
        for (position, &kind) in signature.parameters.iter().enumerate() {
            let name = match kind {
                Kind::Callback => format!("%fn{position}"),
                Kind::IntPointer => format!("%int{position}"),
                _ => format!("%a{position}"),
            };
            let by_value = position == 0 && signature.by_value;
            let attribute = if by_value { "byval(%Record) align 8 " } else { kind.attribute(rng, true) };
            parameters.push(format!("{} {attribute}{name}", kind.ty()));
            self.scope.push((kind, name));
        }
        let result =
            signature.result.map_or("void".into(), |kind| [kind.attribute(rng, false), kind.ty()].concat());
        let promises = [
            " mustprogress",
            " mustprogress",
            " mustprogress",
            " nounwind",
            " willreturn",
            " norecurse",
            " nofree",
            " memory(read)",
            " noinline optnone",
        ];
        let promise = if rng.u8(..4) == 0 { pick(rng, &promises) } else { "" };
        let convergent = if plan.convergent { " convergent" } else { "" };
        let first_callback = plan.functions.iter().position(|other| other.name.starts_with("callback"));
        let setting = match plan.setting {
            Some(Setting::Freestanding) => " \"no-builtins\"",
            Some(Setting::ValidNull) if rng.u8(..3) != 0 => " null_pointer_is_valid",
            Some(Setting::Sections) if first_callback == Some(self.index) => " section \"code\"",
            _ => "",
        };
        let personality = if self.catches { " personality ptr @__gxx_personality_v0" } else { "" };
        let (name, parameters) = (&signature.name, parameters.join(", "));
        let (convention, rest) = (signature.convention, [promise, convergent, setting, personality].concat());
        format!("define {linkage}{convention}{result} @{name}({parameters}){rest}")
    }

    pub fn statement(&mut self) {
        if let Some(setting) = self.plan.setting.filter(|_| self.depth == 0 && self.rng.bool()) {
            return self.pick(setting.statements())(self);
        }
        if let Some(kind) = self.plan.theme.filter(|_| !self.one_in(4)) {
            return self.pick(theme(kind))(self);
        }
        let allowed = || STATEMENTS.iter().enumerate().filter(|(bit, _)| self.allowed.0 >> bit & 1 == 1);
        let weighted: Vec<Statement> =
            allowed().flat_map(|(_, &(weight, write))| (0..weight).map(move |_| write)).collect();
        self.pick(&weighted)(self);
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(&mut self.rng, choices)
    }

    pub fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }

    /// One of `flags`, now and then, in a module that has poison.
    pub fn flag(&mut self, flags: &[&'static str]) -> &'static str {
        if self.plan.poisonous && !flags.is_empty() && self.rng.bool() { self.pick(flags) } else { "" }
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn emit(&mut self, instruction: impl AsRef<str>) {
        self.lines.push(format!("  {}", instruction.as_ref()));
    }

    /// Emits an instruction whose result later statements do not see.
    pub fn temporary(&mut self, instruction: impl AsRef<str>) -> String {
        let name = self.fresh("%v");
        self.emit(format!("{name} = {}", instruction.as_ref()));
        name
    }

    pub fn define(&mut self, kind: Kind, instruction: impl AsRef<str>) -> String {
        let name = self.temporary(instruction);
        self.scope.push((kind, name.clone()));
        name
    }

    /// A stack slot, mostly in the entry block.
    pub fn alloca(&mut self, ty: &str) -> String {
        let instruction = format!("alloca {ty}, align {}", self.pick(&[8, 8, 16]));
        if self.one_in(8) {
            return self.temporary(instruction);
        }
        let name = self.fresh("%v");
        self.allocas.push(format!("  {name} = {instruction}"));
        name
    }

    pub fn start_block(&mut self, label: &str) {
        self.lines.push(format!("{label}:"));
        self.block = label.into();
    }

    /// A value in scope, with a liking for the latest.
    pub fn variable(&mut self, kind: Kind) -> Option<String> {
        let fitting: Vec<&String> =
            self.scope.iter().filter(|value| value.0 == kind).map(|value| &value.1).collect();
        if self.rng.bool() { fitting.last().copied() } else { self.rng.choice(fitting) }.cloned()
    }

    pub fn value(&mut self, kind: Kind) -> String {
        self.variable(kind).filter(|_| !self.one_in(6)).unwrap_or_else(|| self.constant(kind))
    }

    /// A value that is as often a constant as not.
    pub fn operand(&mut self, kind: Kind) -> String {
        if self.rng.bool() { self.value(kind) } else { self.constant(kind) }
    }

    /// The kind of some value in scope.
    pub fn kind_in_scope(&mut self) -> Kind {
        self.rng.choice(&self.scope).map_or(self.plan.theme.unwrap_or(Kind::Int), |value| value.0)
    }

    pub fn constant(&mut self, kind: Kind) -> String {
        if self.plan.poisonous && self.one_in(24) {
            return self.pick(&["undef", "undef", "poison"]).into();
        }
        let special = self.plan.setting.map_or(&[][..], |setting| setting.constants(kind));
        let choices: &[&str] = match kind {
            _ if !special.is_empty() && self.one_in(3) => special,
            Kind::Bool => &["true", "false"],
            Kind::Byte | Kind::Int | Kind::Long if !self.one_in(5) => return self.rng.i32(-1..7).to_string(),
            Kind::Byte => &["127", "-128", "100", "-2"],
            Kind::Int => &["2147483647", "-2147483648", "255", "256", "31", "32", "-8", "65536"],
            Kind::Long => &["9223372036854775807", "-9223372036854775808", "4294967296", "2147483648", "63"],
            Kind::Real => &[
                "0.0",
                "-0.0",
                "1.0",
                "-1.0",
                "2.5",
                "1.0e308",
                "0x0000000000000001",
                "0x0010000000000000",
                "0x7FF0000000000000",
                "0xFFF0000000000000",
                "0x7FF8000000000000",
            ],
            _ if self.one_in(14) => &["null"],
            Kind::Record => {
                &["@record0", "@record0", "@record0", "@record1", "@record1", "@record2", "@record_extern"]
            }
            Kind::IntPointer if self.one_in(20) => {
                &["@int_missing", "getelementptr (i8, ptr @int_array, i64 16)"]
            }
            Kind::IntPointer => &[
                "@int0",
                "@int0",
                "@int0",
                "@int1",
                "@int1",
                "@int2",
                "@int_array",
                "getelementptr inbounds (i8, ptr @int_array, i64 4)",
                "getelementptr inbounds (i8, ptr @record0, i64 12)",
            ],
            Kind::Callback => return any_callback(self.plan, &mut self.rng),
        };
        self.pick(choices).into()
    }
}
