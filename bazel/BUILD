exports_files(["empty.ll"])
