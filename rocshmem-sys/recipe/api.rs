//! rocSHMEM's host API as tables, from which the shim and the Rust declarations both come.

/// Each type's name in the tables, in C++ and in Rust.
#[rustfmt::skip]
pub const TYPES: &[(&str, &str, &str)] = &[
    ("float", "float", "f32"), ("double", "double", "f64"), ("char", "char", "c_char"), ("schar", "signed char", "c_schar"),
    ("short", "short", "c_short"), ("int", "int", "c_int"), ("long", "long", "c_long"), ("longlong", "long long", "c_longlong"),
    ("uchar", "unsigned char", "c_uchar"), ("ushort", "unsigned short", "c_ushort"), ("uint", "unsigned int", "c_uint"),
    ("ulong", "unsigned long", "c_ulong"), ("ulonglong", "unsigned long long", "c_ulonglong"), ("int32", "int32_t", "i32"),
    ("int64", "int64_t", "i64"), ("uint32", "uint32_t", "u32"), ("uint64", "uint64_t", "u64"), ("size", "size_t", "usize"),
    ("ptrdiff", "ptrdiff_t", "isize"), ("void", "void", "c_void"), ("status", "int", "c_int"), ("stream", "hipStream_t", "hipStream_t"),
    ("ctx", "rocshmem_ctx_t", "rocshmem_ctx_t"), ("team", "rocshmem_team_t", "rocshmem_team_t"),
    ("config", "rocshmem_team_config_t", "rocshmem_team_config_t"), ("uid", "rocshmem_uniqueid_t", "rocshmem_uniqueid_t"),
    ("attr", "rocshmem_init_attr_t", "rocshmem_init_attr_t"), ("module", "hipModule_t", "hipModule_t"),
];

const UNTYPED: &str = "void";
const RMA: &str =
    "float double char schar short int long longlong uchar ushort uint ulong ulonglong";
const STANDARD: &str =
    "int long longlong uint ulong ulonglong int32 int64 uint32 uint64 size ptrdiff";
const EXTENDED: &str =
    "int long longlong uint ulong ulonglong int32 int64 uint32 uint64 size ptrdiff float double";
const BITWISE: &str = "uint ulong ulonglong int32 int64 uint32 uint64";
const INTEGERS: &str = "short int long longlong";
const NUMBERS: &str = "short int long longlong float double";

/// Functions that have the same parameters and result.
pub struct Family {
    /// The types that `T` stands for.
    pub types: &'static str,
    /// `*X` is a pointer, and `&X` a pointer to const.
    pub parameters: &'static str,
    pub result: &'static str,
    /// Each one's name and documentation. `[ctx_]` adds a form with a leading context. After `=`
    /// comes the C++ name of an overload that needs a name of its own in Rust.
    pub functions: &'static [(&'static str, &'static str)],
}

#[rustfmt::skip]
pub const FAMILIES: &[Family] = &[
    Family { types: UNTYPED, parameters: "", result: "", functions: &[
        ("init", "Starts rocSHMEM through MPI."),
        ("finalize", "Ends rocSHMEM and frees what it holds. Every PE calls it."),
        ("dump_stats", "Prints the counts of operations, if the library was built to keep them."),
        ("reset_stats", "Sets the counts of operations to zero."),
        ("barrier_all", "Completes pending updates, and waits until every PE has called it."),
        ("sync_all", "Waits until every PE has called it, without completing remote updates."),
        ("[ctx_]fence", "Makes earlier updates to a PE arrive before later ones to the same PE."),
        ("[ctx_]quiet", "Waits until all the updates that this PE has started are complete."),
    ] },
    Family { types: UNTYPED, parameters: "flags uint, attr *attr", result: "status", functions: &[
        ("init_attr", "Starts rocSHMEM with a unique id or an MPI communicator, as `flags` says."),
    ] },
    Family { types: UNTYPED, parameters: "uid *uid", result: "status", functions: &[
        ("get_uniqueid", "Makes an id for a job, which one process then gives to the others."),
    ] },
    Family { types: UNTYPED, parameters: "rank int, nranks int, uid *uid, attr *attr", result: "status", functions: &[
        ("set_attr_uniqueid_args", "Fills `attr` with a process's rank, the number of processes and the job's id."),
    ] },
    Family { types: UNTYPED, parameters: "status int", result: "", functions: &[
        ("global_exit", "Ends the program on every PE with the exit status `status`."),
    ] },
    Family { types: UNTYPED, parameters: "provided *int", result: "", functions: &[
        ("query_thread", "Writes the `ROCSHMEM_THREAD_*` level in force to `provided`."),
    ] },
    Family { types: UNTYPED, parameters: "", result: "int", functions: &[
        ("my_pe", "Returns the number of this processing element (PE)."),
        ("n_pes", "Returns how many processing elements (PEs) the job has."),
    ] },
    Family { types: UNTYPED, parameters: "", result: "*void", functions: &[
        ("get_device_ctx", "Returns the default context for use in kernels."),
    ] },
    Family { types: UNTYPED, parameters: "size size", result: "*void", functions: &[
        ("malloc", "Allocates `size` bytes of symmetric memory. Every PE calls it alike."),
    ] },
    Family { types: UNTYPED, parameters: "ptr *void", result: "", functions: &[
        ("free", "Frees symmetric memory. Every PE calls it alike."),
    ] },
    Family { types: UNTYPED, parameters: "alignment size, size size", result: "*void", functions: &[
        ("align", "Allocates `size` bytes of symmetric memory at a multiple of `alignment`."),
    ] },
    Family { types: UNTYPED, parameters: "count size, size size", result: "*void", functions: &[
        ("calloc", "Allocates zeroed symmetric memory for `count` items of `size` bytes."),
    ] },
    Family { types: UNTYPED, parameters: "addr *void, length size", result: "status", functions: &[
        ("buffer_register", "Registers `length` bytes outside the symmetric heap for use in transfers."),
    ] },
    Family { types: UNTYPED, parameters: "addr *void", result: "status", functions: &[
        ("buffer_unregister", "Undoes the registration of the buffer at `addr`."),
    ] },
    Family { types: UNTYPED, parameters: "", result: "", functions: &[
        ("buffer_unregister_all", "Undoes the registration of every buffer."),
    ] },
    Family { types: UNTYPED, parameters: "hip_module module, stream stream", result: "status", functions: &[
        ("hipmodule_init", "Prepares a HIP module that was loaded at run time for calling rocSHMEM's GPU functions."),
    ] },
    Family { types: UNTYPED, parameters: "dest &void, pe int", result: "*void", functions: &[
        ("ptr", "Returns an address at which `pe`'s copy of `dest` can be used directly, or null."),
    ] },
    Family { types: UNTYPED, parameters: "options int64, ctx *ctx", result: "status", functions: &[
        ("ctx_create", "Makes a context with the `ROCSHMEM_CTX_*` flags in `options`."),
    ] },
    Family { types: UNTYPED, parameters: "ctx ctx", result: "", functions: &[
        ("ctx_destroy", "Frees a context."),
    ] },
    Family { types: UNTYPED, parameters: "team team", result: "int", functions: &[
        ("team_my_pe", "Returns this PE's number in `team`."),
        ("team_n_pes", "Returns how many PEs `team` has."),
    ] },
    Family { types: UNTYPED, parameters: "team team", result: "", functions: &[
        ("team_destroy", "Frees a team. All its PEs call it."),
    ] },
    Family { types: UNTYPED, parameters: "src_team team, src_pe int, dest_team team", result: "int", functions: &[
        ("team_translate_pe", "Returns the number in `dest_team` of the PE that is `src_pe` in `src_team`, or -1."),
    ] },
    Family { types: UNTYPED, parameters: "parent_team team, start int, stride int, size int, config &config, config_mask long, new_team *team", result: "status", functions: &[
        ("team_split_strided", "Makes a team of `size` PEs of `parent_team`, from `start` in steps of `stride`."),
    ] },
    Family { types: UNTYPED, parameters: "dest *void, source &void, nelems size, pe int", result: "", functions: &[
        ("[ctx_]putmem", "Copies `nelems` bytes to `dest` on `pe`, and returns when `source` can be reused."),
        ("[ctx_]getmem", "Copies `nelems` bytes from `source` on `pe`, and waits for them."),
        ("[ctx_]putmem_nbi", "Starts to copy `nelems` bytes to `dest` on `pe`. A quiet completes it."),
        ("[ctx_]getmem_nbi", "Starts to copy `nelems` bytes from `source` on `pe`. A quiet completes it."),
    ] },

    Family { types: UNTYPED, parameters: "stream stream", result: "", functions: &[
        ("barrier_all_on_stream", "Queues a barrier of all PEs on `stream`."),
        ("quiet_on_stream", "Queues a wait for this PE's updates on `stream`."),
        ("sync_all_on_stream", "Queues a wait for all PEs on `stream`, which completes no remote update."),
    ] },
    Family { types: UNTYPED, parameters: "dest *void, source &void, nelems size, pe int, stream stream", result: "", functions: &[
        ("putmem_on_stream", "Queues a copy of `nelems` bytes to `dest` on `pe`."),
        ("getmem_on_stream", "Queues a copy of `nelems` bytes from `source` on `pe`."),
    ] },
    Family { types: UNTYPED, parameters: "dest *void, source &void, nelems size, sig_addr *uint64, signal uint64, sig_op int, pe int, stream stream", result: "", functions: &[
        ("putmem_signal_on_stream", "Queues a copy of `nelems` bytes to `pe`, followed by an update of its `sig_addr`."),
    ] },
    Family { types: UNTYPED, parameters: "sig_addr *uint64, cmp int, cmp_value uint64, stream stream", result: "", functions: &[
        ("signal_wait_until_on_stream", "Queues a wait until `sig_addr` compares with `cmp_value` as `cmp` says."),
    ] },
    Family { types: UNTYPED, parameters: "team team, dest *void, source &void, size size, stream stream", result: "", functions: &[
        ("alltoallmem_on_stream", "Queues an exchange in which each PE of `team` sends `size` bytes to each."),
    ] },
    Family { types: UNTYPED, parameters: "team team, dest *void, source &void, nelems size, pe_root int, stream stream", result: "", functions: &[
        ("broadcastmem_on_stream", "Queues a copy of `nelems` bytes from `pe_root` to the PEs of `team`."),
    ] },

    Family { types: RMA, parameters: "dest *T, source &T, nelems size, pe int", result: "", functions: &[
        ("[ctx_]T_put", "Copies `nelems` items to `dest` on `pe`, and returns when `source` can be reused."),
        ("[ctx_]T_get", "Copies `nelems` items from `source` on `pe`, and waits for them."),
        ("[ctx_]T_put_nbi", "Starts to copy `nelems` items to `dest` on `pe`. A quiet completes it."),
        ("[ctx_]T_get_nbi", "Starts to copy `nelems` items from `source` on `pe`. A quiet completes it."),
    ] },
    Family { types: RMA, parameters: "dest *T, value T, pe int", result: "", functions: &[
        ("[ctx_]T_p", "Writes `value` to `dest` on `pe`."),
    ] },
    Family { types: RMA, parameters: "source &T, pe int", result: "T", functions: &[
        ("[ctx_]T_g", "Returns the value at `source` on `pe`."),
    ] },

    Family { types: EXTENDED, parameters: "source *T, pe int", result: "T", functions: &[
        ("[ctx_]T_atomic_fetch", "Atomically reads `source` on `pe`."),
    ] },
    Family { types: EXTENDED, parameters: "dest *T, value T, pe int", result: "", functions: &[
        ("[ctx_]T_atomic_set", "Atomically writes `value` to `dest` on `pe`."),
    ] },
    Family { types: EXTENDED, parameters: "dest *T, value T, pe int", result: "T", functions: &[
        ("[ctx_]T_atomic_swap", "Atomically writes `value` to `dest` on `pe`, and returns the old value."),
    ] },
    Family { types: STANDARD, parameters: "dest *T, cond T, value T, pe int", result: "T", functions: &[
        ("[ctx_]T_atomic_compare_swap", "Atomically writes `value` to `dest` on `pe` if that is `cond`, and returns the old value."),
    ] },
    Family { types: STANDARD, parameters: "dest *T, pe int", result: "T", functions: &[
        ("[ctx_]T_atomic_fetch_inc", "Atomically adds one to `dest` on `pe`, and returns the old value."),
    ] },
    Family { types: STANDARD, parameters: "dest *T, pe int", result: "", functions: &[
        ("[ctx_]T_atomic_inc", "Atomically adds one to `dest` on `pe`."),
    ] },
    Family { types: STANDARD, parameters: "dest *T, value T, pe int", result: "T", functions: &[
        ("[ctx_]T_atomic_fetch_add", "Atomically adds `value` to `dest` on `pe`, and returns the old value."),
    ] },
    Family { types: STANDARD, parameters: "dest *T, value T, pe int", result: "", functions: &[
        ("[ctx_]T_atomic_add", "Atomically adds `value` to `dest` on `pe`."),
    ] },
    Family { types: BITWISE, parameters: "dest *T, value T, pe int", result: "T", functions: &[
        ("[ctx_]T_atomic_fetch_and", "Atomically combines `dest` on `pe` with `value` by AND, and returns the old value."),
        ("[ctx_]T_atomic_fetch_or", "Atomically combines `dest` on `pe` with `value` by OR, and returns the old value."),
        ("[ctx_]T_atomic_fetch_xor", "Atomically combines `dest` on `pe` with `value` by XOR, and returns the old value."),
    ] },
    Family { types: BITWISE, parameters: "dest *T, value T, pe int", result: "", functions: &[
        ("[ctx_]T_atomic_and", "Atomically combines `dest` on `pe` with `value` by AND."),
        ("[ctx_]T_atomic_or", "Atomically combines `dest` on `pe` with `value` by OR."),
        ("[ctx_]T_atomic_xor", "Atomically combines `dest` on `pe` with `value` by XOR."),
    ] },

    Family { types: RMA, parameters: "ctx ctx, team team, dest *T, source &T, nelems int, pe_root int", result: "", functions: &[
        ("ctx_T_broadcast", "Copies `nelems` items from `pe_root` to the PEs of `team`."),
    ] },
    Family { types: RMA, parameters: "ctx ctx, dest *T, source &T, nelems int, pe_root int, pe_start int, log_pe_stride int, pe_size int, p_sync *long", result: "", functions: &[
        ("ctx_T_broadcast_active_set=ctx_T_broadcast", "Copies `nelems` items from `pe_root` to `pe_size` evenly spaced PEs."),
    ] },
    Family { types: NUMBERS, parameters: "ctx ctx, team team, dest *T, source &T, nreduce int", result: "status", functions: &[
        ("ctx_T_sum_reduce", "Gives each PE of `team` the sum of their `source`, item by item."),
        ("ctx_T_min_reduce", "Gives each PE of `team` the minimum of their `source`, item by item."),
        ("ctx_T_max_reduce", "Gives each PE of `team` the maximum of their `source`, item by item."),
        ("ctx_T_prod_reduce", "Gives each PE of `team` the product of their `source`, item by item."),
    ] },
    Family { types: INTEGERS, parameters: "ctx ctx, team team, dest *T, source &T, nreduce int", result: "status", functions: &[
        ("ctx_T_or_reduce", "Gives each PE of `team` the bitwise OR of their `source`, item by item."),
        ("ctx_T_and_reduce", "Gives each PE of `team` the bitwise AND of their `source`, item by item."),
        ("ctx_T_xor_reduce", "Gives each PE of `team` the bitwise XOR of their `source`, item by item."),
    ] },

    Family { types: RMA, parameters: "ivars *T, cmp int, val T", result: "int", functions: &[
        ("T_test", "Returns whether `ivars` compares with `val` as `cmp` says, without waiting."),
    ] },
    Family { types: RMA, parameters: "ivars *T, cmp int, val T", result: "", functions: &[
        ("T_wait_until", "Waits until `ivars` compares with `val` as `cmp` says."),
    ] },
    Family { types: RMA, parameters: "ivars *T, nelems size, status &int, cmp int, val T", result: "", functions: &[
        ("T_wait_until_all", "Waits until all the items of `ivars` compare with `val` as `cmp` says."),
    ] },
    Family { types: RMA, parameters: "ivars *T, nelems size, status &int, cmp int, val T", result: "size", functions: &[
        ("T_wait_until_any", "Waits until an item of `ivars` compares with `val` as `cmp` says, and returns its index."),
    ] },
    Family { types: RMA, parameters: "ivars *T, nelems size, indices *size, status &int, cmp int, val T", result: "size", functions: &[
        ("T_wait_until_some", "Waits until items of `ivars` compare with `val` as `cmp` says, lists them in `indices`, and returns their number."),
    ] },
];

/// Constants that belong together. Their names are without `ROCSHMEM_`.
pub struct Constants {
    pub rust_type: &'static str,
    pub documentation: &'static str,
    pub values: &'static [(&'static str, u32)],
}

#[rustfmt::skip]
pub const CONSTANTS: &[Constants] = &[
    Constants { rust_type: "c_int", documentation: "A status that functions return.",
        values: &[("SUCCESS", 0), ("ERROR", 1)] },
    Constants { rust_type: "c_int", documentation: "A way to update a signal.",
        values: &[("SIGNAL_SET", 0), ("SIGNAL_ADD", 1)] },
    Constants { rust_type: "c_int", documentation: "A comparison for the functions that test and wait.",
        values: &[("CMP_EQ", 0), ("CMP_NE", 1), ("CMP_GT", 2), ("CMP_GE", 3), ("CMP_LT", 4), ("CMP_LE", 5)] },
    Constants { rust_type: "c_int", documentation: "A level of support for threads.",
        values: &[("THREAD_SINGLE", 0), ("THREAD_FUNNELED", 1), ("THREAD_WG_FUNNELED", 2), ("THREAD_SERIALIZED", 3), ("THREAD_MULTIPLE", 4)] },
    Constants { rust_type: "i64", documentation: "An option for a new context.",
        values: &[("CTX_ZERO", 0), ("CTX_NOSTORE", 1), ("CTX_SERIALIZED", 2), ("CTX_WG_PRIVATE", 4), ("CTX_SHARED", 8)] },
    Constants { rust_type: "c_long", documentation: "Says which fields of a team's configuration are set.",
        values: &[("TEAM_DEFAULT_CONFIGS", 0), ("TEAM_NUM_CONTEXTS", 1)] },
    Constants { rust_type: "c_long", documentation: "What a `p_sync` array must be filled with.",
        values: &[("SYNC_VALUE", 0)] },
    Constants { rust_type: "c_uint", documentation: "A way to start, for `rocshmem_init_attr`.",
        values: &[("INIT_WITH_MPI_COMM", 0), ("INIT_WITH_UNIQUEID", 1)] },
    Constants { rust_type: "usize", documentation: "The size of a job's id.",
        values: &[("UNIQUE_ID_BYTES", 128)] },
    Constants { rust_type: "usize", documentation: "The length of a collective operation's work array.",
        values: &[("BARRIER_SYNC_SIZE", 256), ("BCAST_SYNC_SIZE", 256), ("REDUCE_SYNC_SIZE", 256), ("REDUCE_MIN_WRKDATA_SIZE", 1024)] },
];

/// What both C++ and Rust assert about a type.
pub struct Layout {
    pub name: &'static str,
    pub size: usize,
    pub align: usize,
    pub offsets: &'static [(&'static str, usize)],
}

#[rustfmt::skip]
pub const LAYOUTS: &[Layout] = &[
    Layout { name: "rocshmem_ctx_t", size: 16, align: 8, offsets: &[("ctx_opaque", 0), ("team_opaque", 8)] },
    Layout { name: "rocshmem_team_t", size: 8, align: 8, offsets: &[] },
    Layout { name: "rocshmem_team_config_t", size: 4, align: 4, offsets: &[("num_contexts", 0)] },
    Layout { name: "rocshmem_uniqueid_t", size: 128, align: 1, offsets: &[] },
    Layout { name: "rocshmem_init_attr_t", size: 144, align: 8, offsets: &[("rank", 0), ("nranks", 4), ("uid", 8), ("mpi_comm", 136)] },
];
