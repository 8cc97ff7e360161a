//! Statements that make pointers and use them.

use super::Kind;
use super::function::Writer;

/// The fields of a record: index, offset and kind.
const FIELDS: [(u8, u8, Kind); 5] = [
    (0, 0, Kind::Record),
    (1, 8, Kind::Int),
    (2, 12, Kind::Int),
    (3, 16, Kind::Callback),
    (4, 24, Kind::Real),
];

impl Writer<'_> {
    pub fn field(&mut self, record: &str, index: usize) -> String {
        let (index, offset, _) = FIELDS[index];
        let flag = self.pick(&["", "inbounds ", "inbounds ", "inbounds nuw "]);
        match self.rng.bool() {
            _ if index == 0 && !self.one_in(4) => record.into(),
            true => self.temporary(format!("getelementptr {flag}%Record, ptr {record}, i32 0, i32 {index}")),
            false => self.temporary(format!("getelementptr {flag}i8, ptr {record}, i64 {offset}")),
        }
    }

    /// The address of one of `length` elements, a power of two.
    fn element(&mut self, array: &str, ty: &str, length: u8) -> String {
        let any = self.value(Kind::Int);
        let index = self.temporary(format!("and i32 {any}, {}", length - 1));
        self.temporary(format!("getelementptr inbounds {ty}, ptr {array}, i32 {index}"))
    }

    /// The address of something of this kind, which is one that records have.
    pub fn place(&mut self, kind: Kind) -> String {
        let global = self.pick(&[0, 0, 0, 1, 1, 2]);
        match kind {
            Kind::Record if self.one_in(3) => format!("@slot{global}"),
            Kind::Callback if self.one_in(3) => format!("@fn_slot{global}"),
            Kind::Callback if self.one_in(3) => self.element("@fn_table", "ptr", 2),
            Kind::Int if self.rng.bool() => self.value(Kind::IntPointer),
            _ => {
                let fitting = (0..FIELDS.len()).filter(|&index| FIELDS[index].2 == kind).collect::<Vec<_>>();
                let (record, index) = (self.value(Kind::Record), self.pick(&fitting));
                self.field(&record, index)
            }
        }
    }

    fn stored_kind(&mut self) -> Kind {
        use Kind::{Callback, Int, Real, Record};
        self.pick(&[Int, Int, Int, Int, Record, Record, Record, Callback, Real])
    }

    fn alignment(&mut self, kind: Kind) -> u8 {
        let natural = if kind == Kind::Int { 4 } else { 8 };
        self.pick(&[natural, natural, 1])
    }

    pub fn derive_pointer(&mut self) {
        let (record, pointer) = (self.value(Kind::Record), self.value(Kind::IntPointer));
        let derived = match self.rng.u8(..9) {
            0..4 => {
                let index = self.rng.usize(1..3);
                self.field(&record, index)
            }
            4 => self.element(&record, "i32", 4),
            5 => {
                let array = self.pick(&["@int_array", "@int_lookup"]);
                self.element(array, "i32", 4)
            }
            6 => self.temporary(format!("call ptr @llvm.ptrmask.p0.i64(ptr {pointer}, i64 -8)")),
            7 => {
                let (flag, offset) =
                    (self.pick(&["", "inbounds ", "nuw ", "nusw "]), self.pick(&[-8, -4, 1, 2, 4, 4, 24]));
                self.temporary(format!("getelementptr {flag}i8, ptr {pointer}, i64 {offset}"))
            }
            _ => return drop(self.define(Kind::Record, format!("getelementptr i8, ptr {pointer}, i64 -8"))),
        };
        self.scope.push((Kind::IntPointer, derived));
    }

    /// Turns a pointer into an integer, and mostly back again.
    pub fn launder_pointer(&mut self) {
        let kind = self.pick(&[Kind::Record, Kind::Record, Kind::IntPointer, Kind::Callback]);
        let pointer = self.value(kind);
        let integer = match self.rng.u8(..5) {
            0 => return drop(self.define(Kind::Long, format!("ptrtoaddr ptr {pointer} to i64"))),
            1 => {
                let address = self.temporary(format!("ptrtoint ptr {pointer} to i64"));
                let moved = self.temporary(format!("sub i64 {address}, {address}"));
                // Null, by an offset that only `inbounds` would forbid.
                let back = self.temporary(format!("sub i64 {moved}, {address}"));
                return drop(self.define(kind, format!("getelementptr i8, ptr {pointer}, i64 {back}")));
            }
            2 => {
                let slot = self.alloca("ptr");
                self.emit(format!("store ptr {pointer}, ptr {slot}, align 8"));
                self.temporary(format!("load i64, ptr {slot}, align 8"))
            }
            _ => self.define(Kind::Long, format!("ptrtoint ptr {pointer} to i64")),
        };
        self.define(kind, format!("inttoptr i64 {integer} to ptr"));
    }

    pub fn load(&mut self) {
        let kind = self.stored_kind();
        let (place, align) = (self.place(kind), self.alignment(kind));
        if self.one_in(16) {
            return drop(self.define(Kind::Byte, format!("load i8, ptr {place}, align 1")));
        }
        let metadata = match kind {
            _ if !self.one_in(8) => "",
            Kind::Int => self.pick(&[", !range !1", ", !noundef !0"]),
            Kind::Record => self.pick(&[", !nonnull !0", ", !align !2", ", !nonnull !0, !noundef !0"]),
            _ => ", !noundef !0",
        };
        self.define(kind, format!("load {}, ptr {place}, align {align}{metadata}", kind.ty()));
    }

    pub fn store(&mut self) {
        let kind = self.stored_kind();
        let (place, align) = (self.place(kind), self.alignment(kind));
        let (kind, align) =
            if kind == Kind::Int && self.one_in(10) { (Kind::Byte, 1) } else { (kind, align) };
        let value = if kind == Kind::Int { self.operand(kind) } else { self.value(kind) };
        self.emit(format!("store {} {value}, ptr {place}, align {align}", kind.ty()));
    }

    /// Lets a record out, where [`Self::use_twice`] may find it.
    pub fn publish(&mut self) {
        let record = self.value(Kind::Record);
        self.emit(format!("store ptr {record}, ptr @slot0, align 8"));
    }

    /// Accesses one field through two pointers, which may be the same.
    pub fn use_twice(&mut self) {
        let other = if self.rng.bool() {
            self.value(Kind::Record)
        } else {
            self.temporary("load ptr, ptr @slot0, align 8")
        };
        let own = self.value(Kind::Record);
        let [written, read] = [own, other].map(|record| self.field(&record, 1));
        self.emit(format!("store i32 5, ptr {written}, align 4"));
        self.define(Kind::Int, format!("load i32, ptr {read}, align 4"));
    }

    /// A load whose alignment says something of a pointer at an offset from it.
    pub fn access_nearby(&mut self) {
        let (pointer, flag) = (self.value(Kind::IntPointer), self.pick(&["", "inbounds "]));
        let (offset, align) = self.pick(&[(4, 8), (-4, 8), (0, 8), (4, 4), (3, 4), (-1, 2)]);
        let near = self.temporary(format!("getelementptr {flag}i8, ptr {pointer}, i64 {offset}"));
        self.define(Kind::Int, format!("load i32, ptr {near}, align {align}"));
    }

    /// Keeps a value in a stack slot for a while, as unoptimised code does.
    pub fn spill(&mut self) {
        let kind = self.kind_in_scope();
        let (ty, value) = (kind.ty(), self.value(kind));
        let (slot, scoped) = (self.alloca(ty), self.one_in(4));
        if scoped {
            self.emit(format!("call void @llvm.lifetime.start.p0(ptr {slot})"));
        }
        if !self.one_in(12) {
            self.emit(format!("store {ty} {value}, ptr {slot}, align 1"));
        }
        if kind == Kind::Int && self.rng.bool() {
            self.scope.push((Kind::IntPointer, slot.clone()));
        }
        match self.rng.u8(..3) {
            0 => {}
            1 => self.statements(2),
            _ => self.conditionally(|writer| {
                let other = writer.operand(kind);
                writer.emit(format!("store {ty} {other}, ptr {slot}, align 1"));
            }),
        }
        self.scope.retain(|value| value.1 != slot);
        self.define(kind, format!("load {ty}, ptr {slot}, align 1"));
        if scoped {
            self.emit(format!("call void @llvm.lifetime.end.p0(ptr {slot})"));
        }
    }

    /// Loads from fresh memory that may have been written by then, here or in a callee.
    pub fn out_parameter(&mut self) {
        let on_stack = !self.one_in(3);
        let record =
            if on_stack { self.alloca("%Record") } else { self.temporary("call ptr @malloc(i64 32)") };
        let restarts = on_stack && self.one_in(3);
        let start = format!("call void @llvm.lifetime.start.p0(ptr {record})");
        if restarts {
            self.emit(&start);
        }
        let place = self.field(&record, 1);
        self.scope.extend([(Kind::Record, record.clone()), (Kind::IntPointer, place.clone())]);
        let store = |writer: &mut Self| {
            let kind = if writer.one_in(6) { Kind::Byte } else { Kind::Int };
            let value = writer.constant(kind);
            writer.emit(format!("store {} {value}, ptr {place}, align 4", kind.ty()));
        };
        for _ in 0..self.rng.u8(1..3) {
            match self.rng.u8(..8) {
                0 | 1 => store(self),
                2 => self.conditionally(store),
                3 if restarts => {
                    if self.rng.bool() {
                        self.emit(start.replace("start", "end"));
                    }
                    self.emit(&start);
                }
                3 | 4 => self.statements(2),
                _ => self.call_own(),
            }
        }
        self.define(Kind::Int, format!("load i32, ptr {place}, align 4"));
    }

    fn fill(&mut self, record: &str) {
        match self.rng.u8(..6) {
            0 => self.emit(format!("call void @llvm.memset.p0.i64(ptr {record}, i8 0, i64 32, i1 false)")),
            1 | 2 => {
                let source = self.value(Kind::Record);
                self.emit(format!(
                    "call void @llvm.memcpy.p0.p0.i64(ptr {record}, ptr {source}, i64 32, i1 false)"
                ));
            }
            _ => {
                for (index, (_, _, kind)) in FIELDS.into_iter().enumerate() {
                    if !self.one_in(6) {
                        let (value, place) = (self.operand(kind), self.field(record, index));
                        self.emit(format!("store {} {value}, ptr {place}, align 4", kind.ty()));
                    }
                }
            }
        }
    }

    pub fn new_local(&mut self) {
        let record = self.alloca("%Record");
        self.fill(&record);
        self.scope.push((Kind::Record, record));
    }

    pub fn new_block(&mut self) {
        let block = match self.rng.u8(..8) {
            0 => self.temporary("call ptr @calloc(i64 4, i64 8)"),
            1 => {
                let old = self.variable(Kind::Record).unwrap_or("null".into());
                self.temporary(format!("call ptr @realloc(ptr {old}, i64 32)"))
            }
            _ => {
                let block = self.temporary("call ptr @malloc(i64 32)");
                if self.one_in(3) {
                    let failed = self.temporary(format!("icmp eq ptr {block}, null"));
                    self.when(&failed, Self::abort);
                }
                if !self.one_in(4) {
                    self.fill(&block);
                }
                block
            }
        };
        self.scope.push((Kind::Record, block.clone()));
        if self.one_in(4) {
            self.statements(2);
            self.emit(format!("call void @free(ptr {block})"));
            self.scope.retain(|value| value.1 != block);
        }
    }

    pub fn free(&mut self) {
        let Some(record) = self.variable(Kind::Record) else { return self.new_block() };
        let free = |writer: &mut Self| writer.emit(format!("call void @free(ptr {record})"));
        if self.rng.bool() {
            return self.conditionally(free);
        }
        free(self);
        if self.rng.bool() {
            self.scope.retain(|value| value.1 != record);
        }
    }

    /// `memset`, `memcpy` and their like.
    pub fn bulk(&mut self) {
        let (kind, size) =
            self.pick(&[(Kind::Record, 32), (Kind::Record, 16), (Kind::Record, 8), (Kind::IntPointer, 4)]);
        let (to, from) = (self.value(kind), self.operand(kind));
        let size = match self.rng.u8(..8) {
            0 => "0".into(),
            1 | 2 => {
                let condition = self.condition();
                self.temporary(format!("select i1 {condition}, i64 {size}, i64 0"))
            }
            _ => size.to_string(),
        };
        let volatile = self.one_in(10);
        match self.pick(&["memset", "memset", "memcpy", "memmove", "memmove", "libc", "memchr"]) {
            "memset" => {
                let byte = if kind == Kind::Record { "0".into() } else { self.operand(Kind::Byte) };
                self.emit(format!(
                    "call void @llvm.memset.p0.i64(ptr {to}, i8 {byte}, i64 {size}, i1 {volatile})"
                ));
            }
            "libc" => _ = self.define(kind, format!("call ptr @memcpy(ptr {to}, ptr {from}, i64 {size})")),
            "memchr" => {
                _ = self.define(Kind::IntPointer, format!("call ptr @memchr(ptr {to}, i32 0, i64 {size})"))
            }
            name => self.emit(format!(
                "call void @llvm.{name}.p0.p0.i64(ptr {to}, ptr {from}, i64 {size}, i1 {volatile})"
            )),
        }
    }

    /// A volatile or atomic operation.
    pub fn special_access(&mut self) {
        let kind = self.pick(&[Kind::Int, Kind::Int, Kind::Record, Kind::Callback]);
        let (ty, place, value) = (kind.ty(), self.place(kind), self.value(kind));
        let align = if kind == Kind::Int { 4 } else { 8 };
        let ordering =
            self.pick(&["monotonic", "monotonic", "seq_cst", "syncscope(\"singlethread\") seq_cst"]);
        match self.rng.u8(..10) {
            0 | 1 => _ = self.define(kind, format!("load volatile {ty}, ptr {place}, align {align}")),
            2 | 3 => self.emit(format!("store volatile {ty} {value}, ptr {place}, align {align}")),
            4 => _ = self.define(kind, format!("load atomic {ty}, ptr {place} {ordering}, align {align}")),
            5 => self.emit(format!("store atomic {ty} {value}, ptr {place} {ordering}, align {align}")),
            6 | 7 => {
                let operation = if kind == Kind::Int { self.pick(&["add", "or", "xchg"]) } else { "xchg" };
                self.define(
                    kind,
                    format!("atomicrmw {operation} ptr {place}, {ty} {value} {ordering}, align {align}"),
                );
            }
            8 => {
                let (expected, failure) = (self.operand(kind), self.pick(&["monotonic", "acquire"]));
                let operands =
                    format!("ptr {place}, {ty} {expected}, {ty} {value} {ordering} {failure}, align {align}");
                let pair = self.temporary(format!("cmpxchg {operands}"));
                self.define(kind, format!("extractvalue {{ {ty}, i1 }} {pair}, 0"));
                self.define(Kind::Bool, format!("extractvalue {{ {ty}, i1 }} {pair}, 1"));
            }
            _ => self.emit("fence acquire"),
        }
    }
}
