//! The numbers that stand for whatever has no name.

use std::sync::OnceLock;

use attrium_ir::{Body, EntityRef, GlobalId, GlobalKind, Module, TypeId, Value, ValueKind};

use super::survey::Survey;

/// The numbers of a whole module, each kind worked out when it is first needed.
pub struct Slots<'m> {
    pub module: &'m Module,
    order: OnceLock<Vec<GlobalId>>,
    global_numbers: OnceLock<Vec<u32>>,
    survey: OnceLock<Survey>,
}

impl<'m> Slots<'m> {
    pub fn lazy(module: &'m Module) -> Self {
        Self { module, order: OnceLock::new(), global_numbers: OnceLock::new(), survey: OnceLock::new() }
    }

    /// Surveys the module now, in parallel.
    pub fn complete(module: &'m Module) -> Self {
        let slots = Self::lazy(module);
        Self { survey: Survey::in_parallel(module, slots.order()).into(), ..slots }
    }

    #[inline]
    pub fn survey(&self) -> &Survey {
        // On one thread: a worker that stole a task while it held the lock could wait for itself.
        self.survey.get_or_init(|| Survey::on_this_thread(self.module, self.order()))
    }

    /// The globals as they are printed: variables, aliases, ifuncs, then functions.
    pub fn order(&self) -> &[GlobalId] {
        self.order.get_or_init(|| {
            let mut kinds: [Vec<GlobalId>; 4] = Default::default();
            for (id, global) in &self.module.globals {
                let rank = match global.kind {
                    GlobalKind::Variable(_) => 0,
                    GlobalKind::Alias(_) => 1,
                    GlobalKind::IFunc(_) => 2,
                    GlobalKind::Function(_) => 3,
                };
                kinds[rank].push(id);
            }
            kinds.concat()
        })
    }

    pub fn global_number(&self, id: GlobalId) -> u32 {
        let number_all = || {
            let mut numbers = vec![0; self.module.globals.len()];
            let unnamed = self.order().iter().filter(|&&id| self.module[id].name.is_empty());
            unnamed.zip(0..).for_each(|(id, number)| numbers[id.index()] = number);
            numbers
        };
        self.global_numbers.get_or_init(number_all)[id.index()]
    }
}

#[derive(Clone, Copy)]
pub enum Label<'m> {
    Void,
    Number(u32),
    Name(&'m [u8]),
}

/// What each instruction, block and argument of one function is called.
pub struct Locals<'m> {
    pub function: GlobalId,
    pub body: &'m Body,
    /// Those of the instructions, then the blocks, then the arguments.
    labels: Vec<Label<'m>>,
    /// In place of the labels, the numbers alone.
    numbers: &'m [Option<u32>],
}

impl<'m> Locals<'m> {
    pub fn of(module: &'m Module, function: GlobalId) -> Option<Self> {
        let body = module[function].body()?;
        let labels = vec![Label::Void; body.inst_count() + body.block_count() + body.arg_types().len()];
        let mut locals = Self { function, body, labels, numbers: &[] };
        for (value, name) in body.names().filter(|entry| !entry.1.is_empty()) {
            let index = locals.index(value);
            locals.labels[index] = Label::Name(name);
        }
        let mut next = 0;
        let mut number = |value: Value| {
            let index = locals.index(value);
            if let label @ Label::Void = &mut locals.labels[index] {
                *label = Label::Number(next);
                next += 1;
            }
        };
        (0..body.arg_types().len() as u32).map(Value::arg).for_each(&mut number);
        for block in body.blocks() {
            number(block.into());
            body.block_insts(block)
                .filter(|&inst| body[inst].ty != TypeId::VOID)
                .for_each(|inst| number(inst.into()));
        }
        Some(locals)
    }

    /// The numbers, which borrow nothing and so can be kept for [`Self::numbered`].
    pub fn into_numbers(self) -> Vec<Option<u32>> {
        let number = |label| if let Label::Number(number) = label { Some(number) } else { None };
        self.labels.into_iter().map(number).collect()
    }

    /// Takes no pass over the body, and a search for each name.
    pub fn numbered(module: &'m Module, function: GlobalId, numbers: &'m [Option<u32>]) -> Option<Self> {
        Some(Self { function, body: module[function].body()?, labels: Vec::new(), numbers })
    }

    fn look_up(&self, value: Value) -> Option<Label<'m>> {
        let name = || self.body.name(value).filter(|name| !name.is_empty()).map(Label::Name);
        self.numbers.get(self.index(value))?.map(Label::Number).or_else(name)
    }

    #[inline]
    fn index(&self, value: Value) -> usize {
        match value.kind() {
            ValueKind::Inst(inst) => inst.index(),
            ValueKind::Block(block) => self.body.inst_count() + block.index(),
            ValueKind::Arg(position) => self.body.inst_count() + self.body.block_count() + position as usize,
            _ => usize::MAX,
        }
    }

    #[inline]
    pub fn label(&self, value: Value) -> Label<'m> {
        self.labels.get(self.index(value)).copied().or_else(|| self.look_up(value)).unwrap_or(Label::Void)
    }
}
