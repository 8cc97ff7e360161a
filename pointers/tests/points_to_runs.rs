//! Runs random programs that copy, split and leak pointers, and holds the points-to analysis to the run.
//!
//! A program is executed as it is written, so that it contains only operations that are defined.

use std::fmt::Write;

use attrium_frontend::text;
use attrium_ir::{ConstantKind, InstId, Module, Value};
use attrium_program::models::{Library, Models};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

const SIZE: u64 = 48;
const OBJECTS: u64 = 7;
const FUNCTIONS: u64 = 4;
/// The object that is constant.
const TABLE: u64 = 1;

/// What the program holds as a number: objects lie 2^20 apart, and the functions after them.
fn address(symbol: u64) -> u64 {
    (symbol + 1) << 20
}

/// A byte, with the pointer that it is part of, if any, and its position there.
#[derive(Clone, Copy, PartialEq)]
struct Byte(u8, Option<(u64, usize)>);

#[derive(Clone)]
struct Operand {
    name: String,
    ty: &'static str,
    bytes: Vec<Byte>,
}

fn bytes(number: u64, size: usize, is_pointer: bool) -> Vec<Byte> {
    (0..size).map(|index| Byte(number.to_le_bytes()[index], is_pointer.then_some((number, index)))).collect()
}

impl Operand {
    fn number(&self) -> u64 {
        self.bytes.iter().rev().fold(0, |number, byte| number << 8 | u64::from(byte.0))
    }

    /// The object or function that it points into, and the offset.
    fn target(&self) -> Option<(u64, u64)> {
        let number = self.number();
        (self.ty == "ptr" && self.bytes == bytes(number, 8, true))
            .then(|| ((number >> 20) - 1, number & 0xfffff))
    }
}

enum Event {
    Load(u64),
    Store(u64),
    Call(u64),
}

struct Run {
    random: TestRng,
    code: String,
    count: u32,
    values: Vec<Operand>,
    memory: Vec<Vec<Option<Byte>>>,
    leaked: Vec<Operand>,
    events: Vec<(InstId, Event)>,
}

impl Run {
    fn below(&mut self, bound: u64) -> u64 {
        self.random.next_u64() % bound
    }

    fn emit(&mut self, line: String, event: Option<Event>) {
        writeln!(self.code, "  {line}").unwrap();
        self.events.extend(event.map(|event| (InstId::from_u32(self.count), event)));
        self.count += 1;
    }

    fn define(&mut self, ty: &'static str, bytes: Vec<Byte>, line: String, event: Option<Event>) -> Operand {
        let value = Operand { name: format!("%v{}", self.count), ty, bytes };
        self.emit(format!("{} = {line}", value.name), event);
        self.values.push(value.clone());
        value
    }

    fn pick(&mut self, fits: impl Fn(&Operand) -> bool) -> Option<Operand> {
        let found: Vec<_> = self.values.iter().filter(|value| fits(value)).cloned().collect();
        let index = self.below(found.len().max(1) as u64).max(self.below(found.len().max(1) as u64));
        found.into_iter().nth(index as usize)
    }

    /// A pointer to `size` bytes, with its object, its offset and the alignment to claim.
    fn place(&mut self, size: usize, writable: bool) -> Option<(String, usize, usize, usize)> {
        let fits = |(object, offset)| {
            object < OBJECTS && offset + size as u64 <= SIZE && !(writable && object == TABLE)
        };
        let pointer = self.pick(|value| value.target().is_some_and(fits))?;
        let (object, offset) = pointer.target()?;
        let align = if self.below(10) < 8 { 1 << (offset | 8).trailing_zeros() } else { 1 };
        Some((pointer.name, object as usize, offset as usize, align))
    }

    fn write(&mut self, object: usize, offset: usize, bytes: impl IntoIterator<Item = Option<Byte>>) {
        self.memory[object][offset..].iter_mut().zip(bytes).for_each(|(old, new)| *old = new);
    }

    /// `number`, as a constant or as a value that the analysis cannot know.
    fn index(&mut self, number: i64) -> String {
        if self.below(10) < 7 {
            return number.to_string();
        }
        self.define("i64", bytes(number as u64, 8, false), format!("add i64 %zero, {number}"), None).name
    }

    fn step(&mut self, kind: u64) -> Option<()> {
        match kind {
            0..6 => {
                let (pointer, object, offset, _) = self.place(0, false)?;
                let stride = [1, 4, 8, 8, 8, 8, 16, 24][self.below(8) as usize];
                let to = (offset as u64 % stride + self.below(SIZE / stride) * stride) as i64;
                let index = self.index((to - offset as i64) / stride as i64);
                let flags =
                    ["", "inbounds", "inbounds nuw"][self.below(2 + u64::from(to >= offset as i64)) as usize];
                let line = format!("getelementptr {flags} [{stride} x i8], ptr {pointer}, i64 {index}");
                self.define("ptr", bytes(address(object as u64) + to as u64, 8, true), line, None);
            }
            6..12 => {
                let value = self.pick(|_| true)?;
                let (pointer, object, offset, align) = self.place(value.bytes.len(), true)?;
                let line = format!("store {} {}, ptr {pointer}, align {align}", value.ty, value.name);
                self.emit(line, Some(Event::Store(value.number())));
                self.write(object, offset, value.bytes.into_iter().map(Some));
            }
            12..20 => {
                let (ty, size) = [("i32", 4), ("i64", 8), ("ptr", 8)][self.below(8).min(2) as usize];
                let (pointer, object, offset, align) = self.place(size, false)?;
                let bytes = self.memory[object][offset..][..size].iter().copied().collect::<Option<_>>()?;
                let value = self.define(ty, bytes, format!("load {ty}, ptr {pointer}, align {align}"), None);
                self.events.push((InstId::from_u32(self.count - 1), Event::Load(value.number())));
            }
            20..23 => {
                let size = [4, 8, 8, 12, 16, 24, 48][self.below(7) as usize];
                let ((to, object, offset, align), from) = (self.place(size, true)?, self.place(size, false)?);
                let length = self.index(size as i64);
                let (what, new) = match self.below(4) {
                    0 => ("memset.p0.i64", vec![Some(Byte(0, None)); size]),
                    _ => ("memmove.p0.p0.i64", self.memory[from.1][from.2..][..size].to_vec()),
                };
                let source = if what.starts_with("memset") {
                    "i8 0".into()
                } else {
                    format!("ptr align {} {}", from.3, from.0)
                };
                self.emit(
                    format!(
                        "call void @llvm.{what}(ptr align {align} {to}, {source}, i64 {length}, i1 false)"
                    ),
                    None,
                );
                self.write(object, offset, new);
            }
            23..25 => {
                let taken = self.pick(|_| true)?;
                let (ty, other) = (taken.ty, self.pick(|value| value.ty == taken.ty)?.name);
                self.define(
                    ty,
                    taken.bytes,
                    format!("select i1 %true, {ty} {}, {ty} {other}", taken.name),
                    None,
                );
            }
            25 => {
                let value = self.pick(|value| value.ty != "i32")?;
                let (cast, ty) = if value.ty == "ptr" { ("ptrtoint", "i64") } else { ("inttoptr", "ptr") };
                self.define(ty, value.bytes, format!("{cast} {} {} to {ty}", value.ty, value.name), None);
            }
            26..30 => {
                let callee = self.pick(|value| value.target().is_some_and(|target| target.0 >= OBJECTS))?;
                let arg = self.pick(|value| value.ty == "ptr")?;
                let event = Event::Call(callee.target()?.0 - OBJECTS);
                self.define(
                    "ptr",
                    arg.bytes,
                    format!("call ptr {}(ptr {})", callee.name, arg.name),
                    Some(event),
                );
            }
            _ => self.call_outside()?,
        }
        Some(())
    }

    /// Loads each word that was written, and calls those that are functions.
    fn read_everything(&mut self) {
        for (object, offset) in
            (0..OBJECTS).flat_map(|object| (0..SIZE).step_by(8).map(move |at| (object, at)))
        {
            let Some(bytes) = self.memory[object as usize][offset as usize..][..8].iter().copied().collect()
            else {
                continue;
            };
            let base = if object < 3 { format!("@g{object}") } else { format!("%v{}", object - 3) };
            let at =
                self.define("ptr", Vec::new(), format!("getelementptr i8, ptr {base}, i64 {offset}"), None);
            let value = self.define("ptr", bytes, format!("load ptr, ptr {}", at.name), None);
            self.events.push((InstId::from_u32(self.count - 1), Event::Load(value.number())));
            if let Some(function) = value.target().and_then(|target| target.0.checked_sub(OBJECTS)) {
                self.emit(
                    format!("%r{} = call ptr {}(ptr null)", self.count, value.name),
                    Some(Event::Call(function)),
                );
            }
        }
    }

    /// The outside keeps its argument and all that it can reach, overwrites something, and returns something.
    fn call_outside(&mut self) -> Option<()> {
        let arg = self.pick(|value| value.target().is_some())?;
        self.leaked.push(arg.clone());
        for (object, _) in self.leaked.iter().filter_map(Operand::target).collect::<Vec<_>>() {
            for word in self.memory.get(object as usize).into_iter().flat_map(|memory| memory.windows(8)) {
                let found =
                    word.iter().copied().collect::<Option<_>>().map(|bytes| Operand { bytes, ..arg.clone() });
                self.leaked.extend(found.filter(|found| {
                    found.target().is_some() && self.leaked.iter().all(|old| old.bytes != found.bytes)
                }));
            }
        }
        let [victim, written, returned] = [(); 3].map(|()| {
            let index = self.below(self.leaked.len() as u64);
            self.leaked[index as usize].clone()
        });
        if let Some((object, _)) = victim.target().filter(|target| target.0 < OBJECTS && target.0 != TABLE) {
            let offset = self.below(SIZE / 8) as usize * 8;
            self.write(object as usize, offset, written.bytes.into_iter().map(Some));
        }
        self.define("ptr", returned.bytes, format!("call ptr @outside(ptr {})", arg.name), None);
        Some(())
    }
}

fn run(seed: u64) -> Run {
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed.to_le_bytes(); 4].concat());
    let memory = vec![vec![None; SIZE as usize]; OBJECTS as usize];
    let mut run = Run {
        random,
        code: String::new(),
        count: 0,
        values: Vec::new(),
        memory,
        leaked: Vec::new(),
        events: Vec::new(),
    };
    let mut head =
        String::from("target datalayout = \"e-i64:64\"\ntarget triple = \"x86_64-unknown-linux-gnu\"\n");
    let pointer = |name: String, symbol| Operand { name, ty: "ptr", bytes: bytes(address(symbol), 8, true) };
    for function in 0..FUNCTIONS {
        writeln!(head, "define internal ptr @f{function}(ptr %p) {{ ret ptr %p }}").unwrap();
        run.values.push(pointer(format!("@f{function}"), OBJECTS + function));
    }
    run.values.extend((0..3).map(|object| pointer(format!("@g{object}"), object)));
    for (ty, size, number) in [("i32", 4, 0), ("i32", 4, 9), ("i64", 8, 5)] {
        run.values.push(Operand { name: number.to_string(), ty, bytes: bytes(number, size, false) });
    }
    for object in 0..3 {
        let words: Vec<Operand> =
            (0..SIZE / 8).map(|_| run.pick(|value| value.ty != "i32").unwrap()).collect();
        let list = |item: fn(&Operand) -> String| words.iter().map(item).collect::<Vec<_>>().join(", ");
        let kind = if object == TABLE { "constant" } else { "global" };
        let (types, values) =
            (list(|word| word.ty.into()), list(|word| format!("{} {}", word.ty, word.name)));
        writeln!(head, "@g{object} = internal {kind} {{ {types} }} {{ {values} }}, align 8").unwrap();
        run.write(object as usize, 0, words.into_iter().flat_map(|word| word.bytes).map(Some));
    }
    let makers = [
        "alloca [6 x i64]",
        "alloca [6 x i64]",
        "call ptr @malloc(i64 48)",
        "call ptr @calloc(i64 6, i64 8)",
    ];
    for (object, line) in (3..).zip(makers) {
        run.define("ptr", bytes(address(object), 8, true), line.into(), None);
    }
    run.write(6, 0, [Some(Byte(0, None)); SIZE as usize]);
    // Each program lacks some kinds of step, or everything would escape in all of them.
    let kinds = run.random.next_u64();
    for _ in 0..10 + seed % 70 {
        let kind = run.below(32);
        if kinds >> kind & 1 != 0 {
            run.step(kind);
        }
    }
    run.read_everything();
    run.code = format!(
        "{head}declare ptr @outside(ptr)\ndeclare ptr @malloc(i64)\ndeclare ptr @calloc(i64, i64)
define void @main(i64 %zero, i1 %true) {{\n{}  ret void\n}}",
        run.code
    );
    run
}

fn number_of(module: &Module, constant: Value) -> u64 {
    match (constant.as_global().map(|id| module.name(id)), module.pools.constant_kind(constant)) {
        (Some(&[kind, digit]), _) => {
            address(u64::from(digit - b'0') + if kind == b'f' { OBJECTS } else { 0 })
        }
        (_, Some(ConstantKind::Int(number))) => number,
        (_, Some(ConstantKind::Zero)) => 0,
        other => panic!("{other:?}"),
    }
}

fn points_to(module: &attrium_ir::Module, models: &Models) -> attrium_program::points_to::PointsTo {
    let contracts = Default::default();
    attrium_pointers::solve(
        &attrium_program::Program::new(module, Library::bind(module, models), &contracts),
        false,
    )
}

#[test]
fn no_run_contradicts_the_analysis() {
    let (models, mut bounded_calls, mut explained_loads) = (Models::builtin(), 0, 0);
    for seed in 0..500 {
        let Run { code, events, .. } = run(seed);
        let mut module =
            text::parse("run", code.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{code}"));
        attrium_frontend::upgrade::upgrade(&mut module);
        let result = points_to(&module, &models);
        let main = module.find_global("main").unwrap();
        for &(inst, ref event) in &events {
            let call = module[main].body().unwrap().call(inst).filter(|call| !call.callee.is_constant());
            let holds = match (event, call, result.cells(main, inst).map(|set| result.cell_set(set))) {
                (Event::Call(function), Some(call), _) => {
                    let target = module.find_global(format!("f{function}")).unwrap();
                    let set = result.targets(main, call.id).inspect(|_| bounded_calls += 1);
                    set.map_or(result.has_unknown_callers(target), |set| {
                        result.target_set(set).contains(&target)
                    })
                }
                (&Event::Load(loaded), _, Some(cells)) => {
                    explained_loads += 1;
                    let stores_it = |(store, event): &(InstId, Event)| {
                        matches!(*event, Event::Store(stored) if stored == loaded)
                            && result.cells(main, *store).is_some_and(|set| {
                                result.cell_set(set).iter().any(|cell| cells.contains(cell))
                            })
                    };
                    events.iter().any(stores_it)
                        || cells
                            .iter()
                            .flat_map(|&cell| &result.initial(cell).constants)
                            .any(|&c| number_of(&module, c) == loaded)
                }
                _ => true,
            };
            assert!(holds, "seed {seed}, %v{}:\n{code}", inst.as_u32());
        }
    }
    assert!(bounded_calls > 500 && explained_loads > 500, "{bounded_calls} {explained_loads}");
}
