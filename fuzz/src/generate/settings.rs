//! Constructs that few programs have. A module has at most one such setting, and then uses it heavily.

use super::function::Writer;
use super::{Kind, Setting};

impl Setting {
    pub const ALL: [Self; 9] = [
        Self::Jumps,
        Self::MustTail,
        Self::TailConvention,
        Self::Blocks,
        Self::Freestanding,
        Self::ValidNull,
        Self::Sections,
        Self::CopiedCode,
        Self::Assembly,
    ];

    pub fn statements(self) -> &'static [fn(&mut Writer)] {
        match self {
            Self::Jumps => &[|w| w.around_jump()],
            Self::MustTail | Self::TailConvention => &[|w| w.tail_call()],
            Self::Blocks => &[|w| w.use_block(), |w| w.use_block(), |w| w.recurse()],
            Self::Freestanding | Self::ValidNull => &[|w| w.load_either()],
            Self::Sections => &[|w| w.load_either(), |w| w.store_placed(), |w| w.call_placed()],
            Self::CopiedCode => &[|w| w.run_copy()],
            Self::Assembly => &[|w| w.assembly(), |w| w.load_either()],
        }
    }

    /// The constants that only this setting has.
    pub fn constants(self, kind: Kind) -> &'static [&'static str] {
        match (self, kind) {
            (Self::Freestanding, Kind::Record) => &["inttoptr (i64 512 to ptr)"],
            (Self::Freestanding, Kind::IntPointer) => &["inttoptr (i64 520 to ptr)"],
            (Self::ValidNull, Kind::Record | Kind::IntPointer) => &["null"],
            (Self::Sections, Kind::IntPointer) => &["@__start_ints", "@int_placed"],
            (Self::Sections, Kind::Callback) => &["@__start_code"],
            (Self::Assembly, Kind::IntPointer) => &["@int_plain", "@int$named"],
            _ => &[],
        }
    }
}

impl Writer<'_> {
    fn special_pointer(&mut self) -> &'static str {
        self.pick(self.plan.setting.map_or(&[], |setting| setting.constants(Kind::IntPointer)))
    }

    fn store_placed(&mut self) {
        let (pointer, value) = (self.special_pointer(), self.operand(Kind::Int));
        self.emit(format!("store i32 {value}, ptr {pointer}, align 4"));
    }

    fn call_placed(&mut self) {
        let plan = self.plan;
        if plan.functions.iter().any(|function| function.name.starts_with("callback")) {
            self.conditionally(|writer| writer.call("@__start_code", &plan.callback, None));
        }
    }

    /// Loads through a pointer that may be a special one, and tests for the value that variables start with.
    fn load_either(&mut self) {
        self.conditionally(|writer| {
            let pointer = writer.special_pointer();
            writer.emit(format!("store ptr {pointer}, ptr @int_source, align 8"));
        });
        let pointer = self.temporary("load ptr, ptr @int_source, align 8");
        let value = self.define(Kind::Int, format!("load i32, ptr {pointer}, align 4"));
        self.emit(format!("store i32 {value}, ptr @shown, align 4"));
        let has_changed = self.temporary(format!("icmp ne i32 {value}, 3"));
        self.when(&has_changed, |writer| writer.statements(1));
    }

    /// The first functions mostly own a record or call `setjmp`, and the later ones jump.
    fn around_jump(&mut self) {
        match self.index + usize::from(self.one_in(4)) {
            0 => self.lend(Self::call_next),
            1 => self.lend(Self::catch_jump),
            _ => self.risk_jump(),
        }
    }

    /// Lets `borrow` have just one record, and reads that afterwards.
    fn lend(&mut self, borrow: fn(&mut Self)) {
        let record = match self.variable(Kind::Record) {
            Some(record) if self.index > 0 || self.one_in(4) => record,
            _ => self.temporary("call ptr @calloc(i64 4, i64 8)"),
        };
        self.scope.retain(|value| value.0 != Kind::Record);
        self.scope.push((Kind::Record, record.clone()));
        borrow(self);
        let place = self.field(&record, 1);
        self.define(Kind::Int, format!("load i32, ptr {place}, align 4"));
    }

    fn call_next(&mut self) {
        if let Some(next) = self.plan.functions.get(self.index + 1) {
            self.call(&format!("@{}", next.name), next, None);
        }
    }

    /// `@armed` says whether a jump has a place to go.
    fn catch_jump(&mut self) {
        let returned = self.define(Kind::Int, "call i32 @_setjmp(ptr @jump_buffer) returns_twice");
        let is_first = self.temporary(format!("icmp eq i32 {returned}, 0"));
        self.when(&is_first, |writer| {
            writer.emit("store i1 true, ptr @armed, align 1");
            writer.pick(&[Self::risk_jump, Self::risk_jump, Self::call_next, Self::call_unknown])(writer);
            writer.statements(1);
        });
        self.emit("store i1 false, ptr @armed, align 1");
    }

    /// Writes to a record before a jump that may be taken, and perhaps after it.
    fn risk_jump(&mut self) {
        let record = self.variable(Kind::Record).unwrap_or("@record0".into());
        let place = self.field(&record, 1);
        let store = |writer: &mut Self| {
            let value = writer.operand(Kind::Int);
            writer.emit(format!("store i32 {value}, ptr {place}, align 4"));
        };
        if !self.one_in(4) {
            store(self);
        }
        let armed = self.temporary("load i1, ptr @armed, align 1");
        self.when(&armed, |writer| {
            let value = writer.constant(Kind::Int);
            writer.emit(format!("call void @longjmp(ptr @jump_buffer, i32 {value})"));
            writer.emit("unreachable");
            writer.block.clear();
        });
        if self.rng.bool() {
            store(self);
        }
    }

    /// Passes control on to any function for good, until a counter runs out. All have the callbacks' signature.
    fn tail_call(&mut self) {
        let less = self.temporary("add i32 %a1, -1");
        let more = self.temporary(format!("icmp ult i32 {less}, 8"));
        self.when(&more, |writer| {
            let callee = if writer.rng.bool() {
                writer.constant(Kind::Callback)
            } else {
                let place = writer.place(Kind::Callback);
                writer.temporary(format!("load ptr, ptr {place}, align 8"))
            };
            let signature = &writer.plan.callback;
            let marker =
                if signature.convention.is_empty() || writer.one_in(4) { "musttail" } else { "tail" };
            writer.return_call(marker, signature, &format!("{callee}(ptr %a0, i32 {less})"));
        });
    }

    pub fn return_block(&mut self) {
        let block = self.temporary("call ptr @malloc(i64 32)");
        self.emit(format!("call void @llvm.memset.p0.i64(ptr {block}, i8 0, i64 32, i1 false)"));
        self.emit(format!("store ptr null, ptr {block}, align 8"));
        self.emit(format!("ret ptr {block}"));
    }

    /// Frees what a callee has made, or uses a block of its own and frees that.
    fn use_block(&mut self) {
        let plan = self.plan;
        let makers = (self.index + 1..plan.functions.len())
            .filter(|&at| plan.functions[at].result == Some(Kind::Record));
        let outer = self.scope.len();
        match self.rng.choice(makers.collect::<Vec<_>>()) {
            Some(maker) if self.rng.bool() => self.call_function(maker, None),
            _ => _ = self.define(Kind::Record, "call ptr @calloc(i64 4, i64 8)"),
        }
        let made = self.scope[outer..].iter().rfind(|value| value.0 == Kind::Record).cloned();
        let Some((_, block)) = made else { return };
        let (place, value) = (self.field(&block, 1), self.value(Kind::Int));
        self.emit(format!("store i32 {value}, ptr {place}, align 4"));
        self.define(Kind::Int, format!("load i32, ptr {place}, align 4"));
        self.emit(format!("call void @free(ptr {block})"));
        self.scope.retain(|value| value.1 != block);
    }

    fn run_copy(&mut self) {
        let (original, page) = (self.value(Kind::Callback), self.temporary("call ptr @map_code()"));
        if self.rng.bool() {
            self.emit(format!(
                "call void @llvm.memcpy.p0.p0.i64(ptr {page}, ptr {original}, i64 8, i1 false)"
            ));
        } else {
            let code = self.temporary(format!("load i64, ptr {original}, align 1"));
            self.emit(format!("store i64 {code}, ptr {page}, align 1"));
        }
        let plan = self.plan;
        self.call(&page, &plan.callback, None);
    }

    /// The comment after each piece names the symbol as the IR would, so that the module gets its definition.
    fn assembly(&mut self) {
        let kind = self.pick(&[Kind::IntPointer, Kind::IntPointer, Kind::Callback]);
        let symbol = match kind {
            Kind::Callback => super::prelude::any_callback(self.plan, &mut self.rng),
            _ => self.special_pointer().into(),
        };
        let operand = symbol[1..].replace('$', "$$") + "(%rip)";
        if kind == Kind::IntPointer && self.rng.bool() {
            self.emit(format!(
                "call void asm sideeffect \"incl {operand}\", \"~{{memory}},~{{flags}}\"() ; {symbol}"
            ));
        } else {
            self.define(kind, format!("call ptr asm \"leaq {operand}, $0\", \"=r\"() ; {symbol}"));
        }
    }
}
