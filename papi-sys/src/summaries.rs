//! A line of documentation for each of PAPI's functions.

/// Defines `summary!(FUNCTION)`. `$dollar` is a `$` for the inner macro.
macro_rules! summaries {
    ($dollar:tt $($name:ident: $text:literal;)*) => {
        macro_rules! summary {
            $(($name) => { $text };)*
            // The `bindgen` feature may find functions that these versions of PAPI do not have.
            ($dollar other:ident) => { "" };
        }
    };
}

summaries! {
    $
    // The library and its threads.
    PAPI_library_init: "Starts PAPI. Pass [`PAPI_VER_CURRENT`], which is also the result on success.";
    PAPI_is_initialized: "Says whether and how PAPI has been started, as a `PAPI_*_INITED` value.";
    PAPI_shutdown: "Frees all that PAPI holds. It can then be started again.";
    PAPI_strerror: "Returns the message for an error code, or null for an unknown code.";
    PAPI_perror: "Prints `msg` and the message of PAPI's last error to standard error.";
    PAPI_set_debug: "Chooses whether errors are only returned, also printed, or end the program.";
    PAPI_thread_init: "Turns on support for threads. `id_fn` tells them apart, as `pthread_self` does.";
    PAPI_thread_id: "Returns the calling thread's id, by the function given to [`PAPI_thread_init`].";
    PAPI_register_thread: "Makes the calling thread known to PAPI.";
    PAPI_unregister_thread: "Frees what PAPI keeps for the calling thread, before that ends.";
    PAPI_list_threads: "Writes the ids of the threads that PAPI knows, and how many they are.";
    PAPI_get_thr_specific: "Reads the pointer that the calling thread has stored under `tag`.";
    PAPI_set_thr_specific: "Stores a pointer for the calling thread under `tag`.";
    PAPI_lock: "Takes one of the locks that PAPI offers to programs, such as `PAPI_USR1_LOCK`.";
    PAPI_unlock: "Releases a lock that [`PAPI_lock`] took.";

    // Event sets.
    PAPI_create_eventset: "Makes an empty event set. `*EventSet` must be [`PAPI_NULL`] before.";
    PAPI_cleanup_eventset: "Removes every event from a stopped event set.";
    PAPI_destroy_eventset: "Frees an empty event set, and sets `*EventSet` to [`PAPI_NULL`].";
    PAPI_add_event: "Adds the event with this code to an event set.";
    PAPI_add_events: "Adds `number` events. A positive result is how many were added before one failed.";
    PAPI_add_named_event: "Adds an event by its name, such as `PAPI_TOT_INS` or `perf::TASK-CLOCK`.";
    PAPI_remove_event: "Removes the event with this code from an event set.";
    PAPI_remove_events: "Removes `number` events. A positive result is how many went before one failed.";
    PAPI_remove_named_event: "Removes an event by its name.";
    PAPI_num_events: "Returns how many events an event set has.";
    PAPI_list_events: "Writes the codes of a set's events. `*number` gives the room, and gets their count.";
    PAPI_state: "Writes a set's state as flags, such as [`PAPI_RUNNING`].";
    PAPI_assign_eventset_component: "Ties an empty set to a component, so that its options can be set before any event is added.";
    PAPI_get_eventset_component: "Returns the index of the component that an event set belongs to.";
    PAPI_attach: "Has an event set count the thread or process `tid`.";
    PAPI_detach: "Has an attached event set count the calling thread again.";
    PAPI_multiplex_init: "Turns on multiplexing, by which a set counts more events than there are counters.";
    PAPI_set_multiplex: "Has a set's events take turns on the counters. Its counts become estimates.";
    PAPI_get_multiplex: "Returns whether an event set is multiplexed.";

    // Counting.
    PAPI_start: "Sets the counts of an event set to zero, and starts counting.";
    PAPI_stop: "Stops counting, and writes one count for each event unless `values` is null.";
    PAPI_read: "Writes one count for each event, and goes on counting.";
    PAPI_read_ts: "Like [`PAPI_read`], and also writes the time in cycles.";
    PAPI_accum: "Adds the counts to `values`, and sets the counters to zero.";
    PAPI_reset: "Sets the counts of an event set to zero.";
    PAPI_write: "Sets the counters to `values`, where the component can.";
    PAPI_overflow: "Has `handler` called from a signal after every `threshold` occurrences of an event.";
    PAPI_get_overflow_event_index: "Turns the vector that an overflow handler gets into positions in the event set.";
    PAPI_profil: "Builds a histogram of the addresses at which an event reaches `threshold`.";
    PAPI_sprofil: "Like [`PAPI_profil`], for several ranges of addresses.";

    // The high-level API and the rates.
    PAPI_hl_region_begin: "Starts a named region in this thread, and PAPI itself if need be.";
    PAPI_hl_region_end: "Ends a region. Its counts go into the report that is written when the program ends.";
    PAPI_hl_read: "Adds the counts so far to an open region's report.";
    PAPI_hl_stop: "Stops this thread's high-level counting, so that the low-level API can be used.";
    PAPI_ipc: "Gives the instructions per cycle since the last call. The first call starts counting.";
    PAPI_epc: "Gives an event's rate per cycle since the last call. The first call starts counting.";
    PAPI_flips_rate: "Gives the millions of floating-point instructions per second since the last call.";
    PAPI_flops_rate: "Gives the millions of floating-point operations per second since the last call.";
    PAPI_rate_stop: "Stops the counting that one of the rate functions, such as [`PAPI_ipc`], started.";

    // Events and components.
    PAPI_query_event: "Returns [`PAPI_OK`] if the event with this code can be counted here.";
    PAPI_query_named_event: "Returns [`PAPI_OK`] if the event with this name can be counted here.";
    PAPI_event_name_to_code: "Writes the code of the event with this name.";
    PAPI_event_code_to_name: "Writes an event's name to `out`, which needs [`PAPI_MAX_STR_LEN`] bytes.";
    PAPI_get_event_info: "Writes an event's name, description and make-up.";
    PAPI_get_event_component: "Returns the index of the component that counts an event.";
    PAPI_enum_event: "Steps `*EventCode` to the first or the next event, as `modifier` says.";
    PAPI_enum_cmp_event: "Like [`PAPI_enum_event`], for the events of one component.";
    PAPI_num_components: "Returns how many components PAPI was built with, disabled ones included.";
    PAPI_get_component_index: "Returns the index of the component with this name.";
    PAPI_get_component_info: "Returns a component's description, with the reason if it is disabled, or null.";
    PAPI_disable_component: "Keeps the component with this index from starting. Call it before [`PAPI_library_init`].";
    PAPI_disable_component_by_name: "Keeps the component with this name from starting. Call it before [`PAPI_library_init`].";
    PAPI_num_cmp_hwctrs: "Returns how many counters a component has.";
    PAPI_num_hwctrs: "Returns how many counters the CPU's component has.";

    // Options.
    PAPI_get_opt: "Reads an option of the library or of an event set.";
    PAPI_get_cmp_opt: "Reads an option of one component.";
    PAPI_set_opt: "Sets an option of the library or of an event set.";
    PAPI_set_domain: "Chooses whether new sets of the CPU's component count user code, kernel code or both.";
    PAPI_set_cmp_domain: "Like [`PAPI_set_domain`], for the component `cidx`.";
    PAPI_set_granularity: "Chooses whether new sets of the CPU's component count a thread, or more.";
    PAPI_set_cmp_granularity: "Like [`PAPI_set_granularity`], for the component `cidx`.";

    // Clocks.
    PAPI_get_real_cyc: "Returns the elapsed time in cycles, from an arbitrary start.";
    PAPI_get_real_nsec: "Returns the elapsed time in nanoseconds, from an arbitrary start.";
    PAPI_get_real_usec: "Returns the elapsed time in microseconds, from an arbitrary start.";
    PAPI_get_virt_cyc: "Returns this thread's CPU time in cycles.";
    PAPI_get_virt_nsec: "Returns this thread's CPU time in nanoseconds.";
    PAPI_get_virt_usec: "Returns this thread's CPU time in microseconds.";

    // The machine and the process.
    PAPI_get_hardware_info: "Returns a description of the processors and their caches, or null.";
    PAPI_get_executable_info: "Returns the program's path and the addresses of its segments, or null.";
    PAPI_get_shared_lib_info: "Returns the names and addresses of the loaded shared libraries, or null.";
    PAPI_get_dmem_info: "Writes how much memory of each kind the process uses.";
    PAPI_enum_dev_type: "Steps `*handle` to the next kind of device, such as CPUs or one maker's GPUs.";
    PAPI_get_dev_type_attr: "Reads a property of a kind of device, such as how many there are.";
    PAPI_get_dev_attr: "Reads a property of the device `id` of one kind.";

    // Software-defined events.
    papi_sde_init: "Returns the handle under which a library defines its events.";
    papi_sde_shutdown: "Removes all of a library's events.";
    papi_sde_register_counter: "Makes a variable an event. It must stay in place for as long as the event exists.";
    papi_sde_register_counter_cb: "Defines an event whose value is what `callback` returns for `param`.";
    papi_sde_unregister_counter: "Removes one of a library's events.";
    papi_sde_describe_counter: "Gives an event the description that tools show.";
    papi_sde_add_counter_to_group: "Adds an event to a group, whose value is the sum, minimum or maximum of its members.";
    papi_sde_create_counter: "Defines an event whose count libsde keeps, and writes a handle for it.";
    papi_sde_inc_counter: "Adds `increment` to a count that libsde keeps.";
    papi_sde_reset_counter: "Sets a count that libsde keeps to zero.";
    papi_sde_get_counter_handle: "Returns the handle of a library's event with this name, or null.";
    papi_sde_create_counting_set: "Defines an event that counts how often each distinct element is inserted.";
    papi_sde_counting_set_insert: "Counts an element. Those whose first `hashable_size` bytes are equal are one.";
    papi_sde_counting_set_remove: "Lowers an element's count in a counting set by one.";
    papi_sde_create_recorder: "Defines an event that keeps a series of values. With a comparison, it also has quartiles.";
    papi_sde_record: "Appends a copy of `value` to a recorder.";
    papi_sde_reset_recorder: "Forgets a recorder's values.";
    papi_sde_compare_int: "Orders two `int`s, for [`papi_sde_create_recorder`].";
    papi_sde_compare_long_long: "Orders two `long long`s, for [`papi_sde_create_recorder`].";
    papi_sde_compare_float: "Orders two `float`s, for [`papi_sde_create_recorder`].";
    papi_sde_compare_double: "Orders two `double`s, for [`papi_sde_create_recorder`].";
    papi_sde_hook_list_events: "A library may define this, so that `papi_native_avail` can list its events. libsde does not.";
}
