"""Compiling a kernel and its rules as one program.

Numba optimises each function and makes machine code of it, and does so again within each of its
callers. Only kernels ever run, so here the rules wait to be linked into one. That nearly halves the
compilation, and the kernel is an eighth faster, because LLVM sees every call at once.
"""

from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _RuleLibrary(JITCodeLibrary):
    """Code that is only ever linked into a kernel."""

    # Numba would write an environment's address into the machine code, of which there is none.
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelLibrary(JITCodeLibrary):
    """Code whose rules have no other callers, so that LLVM may merge them or change their calls."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        # Most loops run over two or three acts, so unrolling only crowds the processor's cache.
        options.loop_unrolling = options.loop_interleaving = options.slp_vectorization = False
        options.loop_vectorization = True
        for _ in range(2):  # As in Numba, the second round works on what the first has inlined.
            builder = llvm.create_pass_builder(self._codegen._tm, options)
            builder.getModulePassManager().run(self._final_module, builder)


class RuleCompiler(Compiler):
    """Numba's pipeline for a function that only compiled code calls."""

    _library_class: type[JITCodeLibrary] = _RuleLibrary

    def define_pipelines(self) -> Any:
        """Return Numba's usual passes, which fill this compiler's kind of library."""
        codegen, name = self.state.targetctx.codegen(), self.state.func_id.func_qualname
        self.state.library = self._library_class(codegen, name)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class KernelCompiler(RuleCompiler):
    """Numba's pipeline for a function that Python calls, and that is made of rules."""

    _library_class = _KernelLibrary
