//! A function being generated: its text, its variables, and how it begins and ends.

use super::types::{Kind, Type};
use super::{ROW, Unit};

/// What every function is given: its work-item's output, data to load, and the bases of two surfaces.
pub const CONTEXT: &str = "ptr addrspace(1) %row, ptr addrspace(1) %data, i64 %a, i64 %b";

/// The variable that sums up what a function has seen.
pub const DIGEST: usize = 0;

#[derive(Clone)]
pub struct Variable {
    pub kind: Kind,
    pub value: String,
    /// Whether it has to keep its value, as in a loop that has no phi for it.
    pub is_fixed: bool,
}

#[derive(Clone)]
pub struct Signature {
    pub name: String,
    pub parameters: Vec<Kind>,
    pub result: Kind,
    /// Whether some lanes may call it without the others.
    pub may_diverge: bool,
}

/// Code that ends at a label, which any of its statements may branch to.
pub struct Scope {
    pub label: String,
    /// The variables that outlive it.
    pub kept: usize,
    /// Whether lanes may leave it at different times, and whether they were apart before it.
    pub is_divergent: bool,
    pub was_divergent: bool,
    /// The blocks that branch to its end, with the variables there.
    pub edges: Vec<(String, Vec<Variable>)>,
}

pub struct Function<'u> {
    pub unit: &'u mut Unit,
    pub text: String,
    names: usize,
    pub block: String,
    pub variables: Vec<Variable>,
    pub scopes: Vec<Scope>,
    /// Whether some lanes may be missing here.
    pub is_divergent: bool,
    /// How many more statements it gets.
    pub budget: usize,
    pub signature: Option<Signature>,
}

impl<'u> Function<'u> {
    fn new(unit: &'u mut Unit, budget: usize) -> Self {
        let (text, variables, scopes) = Default::default();
        Self {
            unit,
            text,
            names: 0,
            block: "%entry".into(),
            variables,
            scopes,
            is_divergent: false,
            budget,
            signature: None,
        }
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.unit.rng.u32(..count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.unit.rng.usize(..choices.len())].clone()
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    pub fn line(&mut self, instruction: String) {
        self.text.extend(["  ", &instruction, "\n"]);
    }

    pub fn emit(&mut self, instruction: String) -> String {
        let name = self.name();
        self.line(format!("{name} = {instruction}"));
        name
    }

    /// Calls a function with no body, and declares it. The arguments have their types.
    pub fn call(&mut self, result: &str, name: &str, arguments: &[String]) -> String {
        let end = |argument: &str| {
            if argument.starts_with('<') { argument.find("> ").map(|at| at + 1) } else { argument.find(' ') }
        };
        let types: Vec<&str> =
            arguments.iter().filter_map(|argument| argument.get(..end(argument)?)).collect();
        let convention = if name.starts_with("llvm.") { "" } else { "spir_func " };
        self.unit
            .declarations
            .insert(format!("{convention}{result} @{name}({}) convergent", types.join(", ")));
        let call = format!("call {convention}{result} @{name}({})", arguments.join(", "));
        if result == "void" {
            self.line(call);
            return String::new();
        }
        self.emit(call)
    }

    pub fn declare(&mut self, kind: Kind, value: String) {
        self.variables.push(Variable { kind, value, is_fixed: false });
    }

    /// One of the variables that pass a test.
    pub fn find(&mut self, test: impl Fn(&Variable) -> bool) -> Option<usize> {
        let found: Vec<usize> =
            (0..self.variables.len()).filter(|&index| test(&self.variables[index])).collect();
        self.unit.rng.choice(found)
    }

    /// The value of some variable of a kind, if there is one.
    pub fn existing(&mut self, kind: Kind) -> Option<String> {
        self.find(|variable| variable.kind == kind).map(|index| self.variables[index].value.clone())
    }

    /// Some value of a kind, new or old.
    pub fn operand(&mut self, kind: Kind) -> String {
        match kind {
            Kind::Uniform => self.uniform(),
            Kind::Data(ty) => self.value(ty, 0),
            Kind::Payload { shape, is_pointer } => {
                self.existing(kind).unwrap_or_else(|| self.create(shape, is_pointer))
            }
        }
    }

    /// Gives a value to a variable of its kind, or to a new one that lasts to the end of the scope.
    pub fn assign(&mut self, kind: Kind, value: String) {
        match self.find(|variable| variable.kind == kind && !variable.is_fixed) {
            Some(DIGEST) => self.observe(Type::I32, value),
            Some(index) => self.variables[index].value = value,
            None => self.declare(kind, value),
        }
    }

    fn any_kind(&mut self) -> Kind {
        match self.unit.rng.u32(..10) {
            _ if self.is_divergent => Kind::Data(self.any_type()),
            0 => Kind::Uniform,
            roll if roll <= self.unit.payload_share => self.pick(&self.unit.payloads.clone()),
            _ => Kind::Data(self.any_type()),
        }
    }

    fn begin(&mut self) {
        self.unit.declarations.insert("spir_func i32 @_Z22get_sub_group_local_idv()".into());
        self.line("%lane = call spir_func i32 @_Z22get_sub_group_local_idv()".into());
        self.line("%private = alloca [4 x i32], align 16".into());
        self.line("store <4 x i32> <i32 3, i32 5, i32 7, i32 11>, ptr %private, align 16".into());
        let start = self.pick(&["1", "%lane"]);
        self.declare(Kind::Data(Type::I32), start.into());
    }

    /// A pointer into the work-item's output.
    pub fn slot(&mut self, offset: usize) -> String {
        format!(
            "ptr addrspace(1) {}",
            self.emit(format!("getelementptr i8, ptr addrspace(1) %row, i64 {offset}"))
        )
    }

    /// Adds the digest to the output, and returns.
    pub fn leave(&mut self) {
        let result = self.signature.as_ref().map(|signature| signature.result);
        let result = result.map_or("void".into(), |kind| format!("{} {}", kind.ty(), self.operand(kind)));
        let old = self.emit("load i32, ptr addrspace(1) %row, align 4".into());
        let (kept, digest) = (self.emit(format!("mul i32 {old}, 33")), self.variables[DIGEST].value.clone());
        let new = self.emit(format!("add i32 {kept}, {digest}"));
        self.line(format!("store i32 {new}, ptr addrspace(1) %row, align 4"));
        self.line(format!("ret {result}"));
    }

    pub fn helper(unit: &'u mut Unit) -> String {
        let (name, budget) = (format!("@helper{}", unit.helpers.len()), unit.rng.usize(1..6));
        let mut function = Self::new(unit, budget);
        let may_diverge = function.one_in(3);
        function.is_divergent = may_diverge;
        function.begin();
        let parameters: Vec<Kind> = (0..function.unit.rng.usize(1..4)).map(|_| function.any_kind()).collect();
        let result = if function.one_in(3) { function.any_kind() } else { parameters[0] };
        let mut header = format!("\ndefine internal spir_func {} {name}({CONTEXT}", result.ty());
        for (index, &kind) in parameters.iter().enumerate() {
            header += &format!(", {} %p{index}", kind.ty());
            function.declare(kind, format!("%p{index}"));
        }
        let signature = Signature { name, parameters, result, may_diverge };
        function.signature = Some(signature.clone());
        function.statements(budget);
        function.leave();
        function.unit.helpers.push(signature);
        format!("{header}) noinline convergent {{\nentry:\n{}}}\n", function.text)
    }

    pub fn kernel(unit: &'u mut Unit) -> String {
        let budget = if unit.rng.u8(..32) == 0 { 48 } else { unit.rng.usize(4..16) };
        let mut function = Self::new(unit, budget);
        let id = function.call("i64", "_Z13get_global_idj", &["i32 0".into()]);
        function.line(format!("%row = getelementptr [{ROW} x i8], ptr addrspace(1) %out, i64 {id}"));
        function.line("%a = ptrtoint ptr addrspace(1) %first to i64".into());
        function.line("%b = ptrtoint ptr addrspace(1) %second to i64".into());
        function.begin();
        function.declare(Kind::Uniform, "%n".into());
        for index in 0..function.unit.rng.usize(2..6) {
            let kind = if index == 0 { function.unit.payloads[0] } else { function.any_kind() };
            let value = match kind {
                Kind::Payload { shape, is_pointer } => function.create(shape, is_pointer),
                _ => function.operand(kind),
            };
            function.declare(kind, value);
        }
        function.statements(budget);
        for index in 1..function.variables.len().min(ROW / 32 - 1) {
            let Variable { kind, value, .. } = function.variables[index].clone();
            match kind {
                Kind::Payload { .. } if function.one_in(3) => {}
                Kind::Payload { shape, is_pointer } => function.read(shape, is_pointer, &value),
                Kind::Data(ty) if ty.bits == 1 => function.observe(ty, value),
                _ => {
                    let slot = function.slot(32 * index);
                    function.line(format!("store {} {value}, {slot}", kind.ty()));
                }
            }
        }
        function.leave();
        let buffers =
            ["%out", "%data", "%first", "%second"].map(|name| format!("ptr addrspace(1) {name}")).join(", ");
        format!(
            "\ndefine spir_kernel void @k({buffers}, i32 %n) !intel_reqd_sub_group_size !0 {{\nentry:\n{}}}\n",
            function.text
        )
    }
}
