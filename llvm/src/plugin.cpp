// Attrium as passes of LLVM. A pass hands the module to the C interface as bitcode, and puts the result in its place.

#include <attrium.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace {

Error checked(attrium_error *error) {
  if (!error) return Error::success();
  Error result = createStringError(Twine(attrium_error_message(error)));
  attrium_error_free(error);
  return result;
}

struct Bytes : attrium_bytes {
  Bytes() : attrium_bytes{nullptr, 0} {}
  Bytes(const Bytes &) = delete;
  ~Bytes() { attrium_bytes_free(this); }
  StringRef text() const { return {data, size}; }
};

// The words of ATTRIUM_OPTIONS, and those between the angle brackets of a pass, with semicolons between them.
struct Settings {
  std::unique_ptr<attrium_options, decltype(&attrium_options_free)> options{attrium_options_new(), attrium_options_free};
  bool prints_remarks = false;
  bool only_annotates = false;

  Error add(StringRef word) {
    if (word == "remarks") {
      prints_remarks = true;
      return Error::success();
    }
    if (word == "annotate-only") {
      only_annotates = true;
      return Error::success();
    }
    if (word == "assume=types") return checked(attrium_options_assume_types(options.get()));
    if (word.consume_front("skip=")) return checked(attrium_options_skip(options.get(), word.str().c_str()));
    if (word.consume_front("disable=")) return checked(attrium_options_disable(options.get(), word.str().c_str()));
    if (word.consume_front("models=")) {
      auto file = MemoryBuffer::getFile(word);
      if (!file) return createFileError(word, file.getError());
      return checked(attrium_options_add_models(options.get(), word.str().c_str(), (*file)->getBufferStart()));
    }
    return createStringError("unknown option `" + word +
                             "`; the options are remarks, annotate-only, assume=types, skip=FACT, disable=REWRITE and models=FILE");
  }

  Error add_all(StringRef text) {
    SmallVector<StringRef> words;
    text.split(words, ';', -1, /*KeepEmpty=*/false);
    for (StringRef word : words)
      if (Error error = add(word.trim())) return error;
    return Error::success();
  }
};

// The functions that the link's native objects define. The linker marks a declaration `dso_local` if it has found a
// definition outside the shared libraries. If all are so, the C library is static too, and the mark tells nothing.
std::vector<std::string> defined_natively(const Module &module) {
  std::vector<std::string> names;
  bool uses_shared_library = false;
  for (const Function &function : module) {
    if (!function.isDeclarationForLinker() || function.isIntrinsic()) continue;
    if (function.isDSOLocal())
      names.push_back(function.getName().str());
    else
      uses_shared_library = true;
  }
  if (!uses_shared_library) names.clear();
  return names;
}

// Moves the contents of `source` into `module`. The target, the data layout and the assembly are the same in both.
void replace_contents(Module &module, Module &source) {
  module.dropAllReferences();
  for (GlobalValue &global : make_early_inc_range(module.global_values())) {
    global.removeDeadConstantUsers();
    global.eraseFromParent();
  }
  for (NamedMDNode &named : make_early_inc_range(module.named_metadata())) module.eraseNamedMetadata(&named);
  module.getComdatSymbolTable().clear();

  for (GlobalObject &object : source.global_objects())
    if (const Comdat *old = object.getComdat()) {
      Comdat *comdat = module.getOrInsertComdat(old->getName());
      comdat->setSelectionKind(old->getSelectionKind());
      object.setComdat(comdat);
    }
  for (GlobalVariable &variable : make_early_inc_range(source.globals())) {
    variable.removeFromParent();
    module.insertGlobalVariable(&variable);
  }
  module.getFunctionList().splice(module.end(), source.getFunctionList());
  for (GlobalAlias &alias : make_early_inc_range(source.aliases())) {
    alias.removeFromParent();
    module.insertAlias(&alias);
  }
  for (GlobalIFunc &ifunc : make_early_inc_range(source.ifuncs())) {
    ifunc.removeFromParent();
    module.insertIFunc(&ifunc);
  }
  for (NamedMDNode &named : source.named_metadata()) {
    NamedMDNode *copy = module.getOrInsertNamedMetadata(named.getName());
    for (MDNode *operand : named.operands()) copy->addOperand(operand);
  }
}

Expected<std::unique_ptr<Module>> read_in_place_of(Module &module, StringRef bitcode) {
  // The new types are to have the old names, and the new debug info must not be tied to the old.
  LLVMContext &context = module.getContext();
  for (StructType *type : module.getIdentifiedStructTypes()) type->setName("");
  bool shares_types = context.isODRUniquingDebugTypes();
  context.disableDebugTypeODRUniquing();
  auto result = parseBitcodeFile(MemoryBufferRef(bitcode, module.getModuleIdentifier()), context);
  if (shares_types) context.enableDebugTypeODRUniquing();
  return result;
}

// How a pass came to be in the pipeline.
enum class Place { Named, Compile, BeforeSanitizers, ThinLink, FullLink };

bool is_sanitized(const Module &module) {
  return any_of(module, [](const Function &function) {
    return function.hasFnAttribute(Attribute::SanitizeAddress) || function.hasFnAttribute(Attribute::SanitizeThread);
  });
}

struct AttriumPass : PassInfoMixin<AttriumPass> {
  Place place;
  std::string words;

  AttriumPass(Place place, std::string words) : place(place), words(std::move(words)) {}
  static StringRef name() { return "attrium"; }

  void printPipeline(raw_ostream &out, function_ref<StringRef(StringRef)>) { out << "attrium-optimize<" << words << ">"; }

  Expected<std::unique_ptr<Module>> rewrite(Module &module, const Settings &settings) const {
    SmallVector<char, 0> input;
    raw_svector_ostream stream(input);
    WriteBitcodeToFile(module, stream);
    attrium_program *loaded;
    if (Error error = checked(attrium_load_bytes("the module", input.data(), input.size(), &loaded))) return error;
    std::unique_ptr<attrium_program, decltype(&attrium_program_free)> program(loaded, attrium_program_free);

    if (place == Place::FullLink) {
      std::vector<std::string> names = defined_natively(module);
      std::vector<const char *> pointers;
      for (const std::string &name : names) pointers.push_back(name.c_str());
      if (Error error = checked(attrium_define_elsewhere(loaded, pointers.data(), pointers.size()))) return error;
    }
    Bytes remarks, output;
    const attrium_options *options = settings.options.get();
    if (Error error = checked(settings.only_annotates
                                  ? attrium_annotate(loaded, options)
                                  : attrium_optimize(loaded, options, settings.prints_remarks ? &remarks : nullptr)))
      return error;
    if (Error error = checked(attrium_to_bitcode(loaded, &output))) return error;
    program.reset();
    errs() << remarks.text();
    return read_in_place_of(module, output.text());
  }

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
    auto complain = [&](const Twine &message, DiagnosticSeverity severity) {
      module.getContext().diagnose(DiagnosticInfoGeneric("attrium: " + message, severity));
      return PreservedAnalyses::all();
    };
    if (place == (is_sanitized(module) ? Place::Compile : Place::BeforeSanitizers)) return PreservedAnalyses::all();
    Settings settings;
    const char *everywhere = std::getenv("ATTRIUM_OPTIONS");
    if (Error error = settings.add_all(std::string(everywhere ? everywhere : "") + ";" + words))
      return complain(toString(std::move(error)), DS_Error);
    if (module.global_values().empty()) return PreservedAnalyses::all();

    auto result = rewrite(module, settings);
    // A build is still right without the pass, unless it asked for it by name.
    if (!result)
      return complain(module.getName() + " is left as it is: " + toString(result.takeError()),
                      place == Place::Named ? DS_Error : DS_Warning);
    // The cached analyses point into the old functions.
    analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager().clear();
    analyses.invalidate(module, PreservedAnalyses::none());
    replace_contents(module, **result);
    return PreservedAnalyses::none();
  }
};

bool parse_pass(StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
  bool annotates = name.consume_front("attrium-annotate");
  if (!annotates && !name.consume_front("attrium-optimize")) return false;
  if (!name.empty() && !(name.consume_front("<") && name.consume_back(">"))) return false;
  passes.addPass(AttriumPass(Place::Named, (annotates ? "annotate-only;" : "") + name.str()));
  return true;
}

// The pass goes where LLVM has simplified and inlined once, and has still to tidy up: late in a compile, early in a link.
// In a compile for a sanitizer it goes last instead, just before the checks are added.
void register_passes(PassBuilder &builder) {
  auto add = [](ModulePassManager &passes, OptimizationLevel level, Place place) {
    if (level != OptimizationLevel::O0) passes.addPass(AttriumPass(place, ""));
  };
  builder.registerPipelineParsingCallback(parse_pass);
  builder.registerOptimizerEarlyEPCallback([=](ModulePassManager &passes, OptimizationLevel level, ThinOrFullLTOPhase phase) {
    if (phase != ThinOrFullLTOPhase::ThinLTOPostLink) add(passes, level, Place::Compile);
  });
  builder.registerOptimizerLastEPCallback([=](ModulePassManager &passes, OptimizationLevel level, ThinOrFullLTOPhase phase) {
    if (phase != ThinOrFullLTOPhase::ThinLTOPostLink) add(passes, level, Place::BeforeSanitizers);
  });
  builder.registerPipelineEarlySimplificationEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel level, ThinOrFullLTOPhase phase) {
        if (phase == ThinOrFullLTOPhase::ThinLTOPostLink) add(passes, level, Place::ThinLink);
      });
  builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel level) { add(passes, level, Place::FullLink); });
}

}  // namespace

static_assert(sizeof(PassPluginLibraryInfo) == 5 * sizeof(void *), "lib.rs has the same layout");

extern "C" PassPluginLibraryInfo attrium_plugin_info() {
  return {LLVM_PLUGIN_API_VERSION, "attrium", attrium_version(), register_passes};
}
