//! Makes valid modules, as text, that are rich in what analyses get wrong.
//!
//! A module follows from a [`Recipe`], which has one seed for each statement: dropping a seed drops
//! a statement and leaves the others much as they were, which is what makes shrinking work. Each
//! module and each function leaves out a random part of the statements (swarm testing), since only
//! a function that does little has many facts.

mod calls;
mod control;
mod function;
mod memory;
mod prelude;
mod settings;
mod values;

use fastrand::Rng;
use proptest::collection::vec;
use proptest::prelude::{Strategy, any};

use function::{StatementMask, Writer};

/// The type of all structured data: a link, two integers, a callback and a number.
pub const RECORD: &str = "{ ptr, i32, i32, ptr, double }";

const MAX_FUNCTIONS: usize = 7;
const MAX_STATEMENTS: usize = 8;

/// The seeds of one module.
#[derive(Clone, Debug)]
pub struct Recipe {
    seed: u64,
    /// For each function: the seed of its header, and those of its statements.
    functions: Vec<(u64, Vec<u64>)>,
}

/// What a value is for. Pointers of different kinds are kept apart, so that most programs are defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Bool,
    Byte,
    Int,
    Long,
    Real,
    Record,
    IntPointer,
    Callback,
}

impl Kind {
    fn ty(self) -> &'static str {
        match self {
            Self::Bool => "i1",
            Self::Byte => "i8",
            Self::Int => "i32",
            Self::Long => "i64",
            Self::Real => "double",
            Self::Record | Self::IntPointer | Self::Callback => "ptr",
        }
    }

    fn any(rng: &mut Rng) -> Self {
        use Kind::{Bool, Byte, Callback, Int, IntPointer, Long, Real, Record};
        pick(
            rng,
            &[
                Int, Int, Int, Int, Record, Record, Record, Record, IntPointer, IntPointer, Callback, Real,
                Bool, Byte, Long,
            ],
        )
    }

    /// An attribute that a frontend might have written, and that often holds.
    fn attribute(self, rng: &mut Rng, is_argument: bool) -> &'static str {
        match self {
            _ if rng.u8(..7) != 0 => "",
            Self::Record | Self::IntPointer if is_argument && rng.bool() => {
                pick(rng, &["noalias ", "readonly ", "captures(none) ", "nofree ", "captures(address) "])
            }
            Self::Record | Self::IntPointer => pick(
                rng,
                &[
                    "noundef ",
                    "nonnull ",
                    "align 8 ",
                    "nonnull noundef ",
                    "dereferenceable(4) ",
                    "dereferenceable_or_null(4) ",
                ],
            ),
            Self::Int => {
                pick(rng, &["noundef ", "range(i32 0, 5) ", "range(i32 2, -1) ", "noundef range(i32 -2, 9) "])
            }
            Self::Real => pick(rng, &["noundef ", "nofpclass(nan) ", "nofpclass(inf zero) "]),
            _ => "noundef ",
        }
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// How to call a function.
#[derive(Clone, Debug)]
struct Signature {
    name: String,
    result: Option<Kind>,
    parameters: Vec<Kind>,
    /// Whether the first parameter is a record passed by value.
    by_value: bool,
    /// Its calling convention and a space, or nothing.
    convention: &'static str,
}

/// What is special about a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Setting {
    /// `setjmp` and `longjmp`.
    Jumps,
    /// Cycles of `musttail` calls.
    MustTail,
    /// The same with `tailcc`, which guarantees any `tail` call in tail position.
    TailConvention,
    /// Blocks that callees make and callers free, in recursions too.
    Blocks,
    /// No library is assumed, and memory lies close to address zero.
    Freestanding,
    /// Some functions have `null_pointer_is_valid`.
    ValidNull,
    /// A variable and a function are also reached as the starts of their sections.
    Sections,
    /// Functions are copied as bytes, and the copies run.
    CopiedCode,
    /// Inline assembly names symbols.
    Assembly,
}

/// What the functions of a module share.
struct Plan {
    functions: Vec<Signature>,
    /// The signature of every function whose address is taken.
    callback: Signature,
    allowed: StatementMask,
    /// The kind of most values, in a module that goes deep and not wide.
    theme: Option<Kind>,
    setting: Option<Setting>,
    /// Whether it has `undef`, `poison` and the flags that make poison.
    poisonous: bool,
    convergent: bool,
    /// Whether every function but the first is internal.
    closed: bool,
}

impl Recipe {
    /// The recipe with this number.
    pub fn from_seed(seed: u64) -> Self {
        Self::with_functions(seed, Rng::with_seed(!seed).usize(1..=MAX_FUNCTIONS))
    }

    /// A recipe for a module of a chosen size.
    pub fn with_functions(seed: u64, count: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let function =
            |rng: &mut Rng| (rng.u64(..), (0..rng.usize(..=MAX_STATEMENTS)).map(|_| rng.u64(..)).collect());
        Self { seed: rng.u64(..), functions: (0..count).map(|_| function(&mut rng)).collect() }
    }

    /// The recipe that a fuzzer's bytes stand for: two for each seed, of which one in eight starts a function.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut seeds = bytes.chunks_exact(2).map(|pair| u64::from(pair[0]) << 8 | u64::from(pair[1]));
        let mut recipe = Self {
            seed: seeds.next().unwrap_or(0),
            functions: vec![(seeds.next().unwrap_or(0), Vec::new())],
        };
        for seed in seeds.take(MAX_FUNCTIONS * MAX_STATEMENTS) {
            match recipe.functions.last_mut() {
                Some((_, statements)) if seed % 8 != 0 => statements.push(seed),
                _ => recipe.functions.push((seed, Vec::new())),
            }
        }
        recipe
    }

    /// Recipes for proptest, which shrinks them by dropping functions and statements.
    pub fn strategy() -> impl Strategy<Value = Self> {
        let seed = || any::<u64>().no_shrink();
        let functions = vec((seed(), vec(seed(), 0..=MAX_STATEMENTS)), 1..=MAX_FUNCTIONS);
        (seed(), functions).prop_map(|(seed, functions)| Self { seed, functions })
    }

    fn plan(&self, rng: &mut Rng) -> Plan {
        let setting = rng.choice(Setting::ALL).filter(|_| rng.bool());
        let passes_control = matches!(setting, Some(Setting::MustTail | Setting::TailConvention));
        let convention = if setting == Some(Setting::TailConvention) { "tailcc " } else { "" };
        let usual = if passes_control { Kind::Int } else { Kind::Record };
        let result = pick(rng, &[Some(Kind::Int), Some(Kind::Record), Some(usual), None]);
        let themes =
            [Kind::Int, Kind::Int, Kind::Byte, Kind::Real, Kind::Record, Kind::Record, Kind::IntPointer];
        let theme = rng.choice(themes).filter(|_| rng.u8(..5) < 2 && setting.is_none());
        let kind = |rng: &mut Rng| theme.filter(|_| rng.u8(..5) != 0).unwrap_or_else(|| Kind::any(rng));
        let parameters = vec![Kind::Record, Kind::Int];
        let callback =
            Signature { name: "fn_unknown".into(), result, parameters, by_value: false, convention };
        let signature = |(index, (seed, _)): (usize, &(u64, Vec<u64>))| {
            let rng = &mut Rng::with_seed(!seed);
            if passes_control || rng.u8(..3) <= u8::from(setting.is_some()) && theme.is_none() {
                return Signature { name: format!("callback{index}"), ..callback.clone() };
            }
            let parameters: Vec<Kind> = (0..rng.usize(..4)).map(|_| kind(rng)).collect();
            let result = if rng.bool() { rng.choice(&parameters).copied() } else { Some(kind(rng)) };
            let by_value = parameters.first() == Some(&Kind::Record) && rng.u8(..8) == 0;
            Signature { name: format!("f{index}"), result, parameters, by_value, convention }
        };
        Plan {
            functions: self.functions.iter().enumerate().map(signature).collect(),
            callback,
            theme,
            setting,
            allowed: StatementMask::all().thinned(rng),
            poisonous: rng.bool() && (setting.is_none() || rng.u8(..4) == 0),
            convergent: rng.u8(..10) == 0,
            closed: rng.bool() || setting.is_some() && rng.bool(),
        }
    }

    /// The module.
    pub fn text(&self) -> String {
        let rng = &mut Rng::with_seed(self.seed);
        let plan = self.plan(rng);
        let write = |(index, (seed, statements)): (usize, &(u64, Vec<u64>))| {
            Writer::function(&plan, index, *seed, statements)
        };
        let code: String = self.functions.iter().enumerate().map(write).collect();
        prelude::around(&code, &plan, rng)
    }
}
