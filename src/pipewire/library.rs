//! Stands in for libpipewire at link time, so that the program starts on a system without it.
//!
//! The `pipewire` crate calls the library's functions by name. Those that we reach are defined here, and pass
//! their arguments on to the library that `load` has opened. The linker then has no use for the real one. A call
//! that is missing from the list brings it back, which the test `no_library_is_needed_to_start` notices.

use std::ffi::{c_char, c_int, c_void};
use std::sync::OnceLock;

use libloading::Library;

use crate::error::{Error, Result};

const FILE_NAME: &str = "libpipewire-0.3.so.0";

type Pointer = *mut c_void;

static FUNCTIONS: OnceLock<Result<Functions>> = OnceLock::new();

/// This must have succeeded before anything of the `pipewire` crate is called.
pub fn load() -> Result<()> {
    let loaded = FUNCTIONS.get_or_init(|| {
        Functions::load().map_err(|error| {
            Error::new(format!(
                "PipeWire's library cannot be loaded: {FILE_NAME}: {error}"
            ))
            .remedy("sudo apt-get install pipewire wireplumber")
        })
    });
    loaded.as_ref().map(drop).map_err(Error::clone)
}

fn functions() -> &'static Functions {
    let loaded = FUNCTIONS.get().and_then(|loaded| loaded.as_ref().ok());
    loaded.expect("the library is loaded before it is called")
}

macro_rules! forward {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        struct Functions {
            $($name: unsafe extern "C" fn($($type),*) $(-> $result)?,)*
            new_properties: unsafe extern "C" fn(*const c_char, ...) -> Pointer,
            _library: Library,
        }

        impl Functions {
            fn load() -> Result<Self, libloading::Error> {
                // SAFETY: the library does nothing when it is loaded, and it is kept for as long as its functions.
                // Their signatures are those of its headers, which its stable interface keeps.
                unsafe {
                    let library = Library::new(FILE_NAME)?;
                    Ok(Self {
                        $($name: *library.get(stringify!($name))?,)*
                        new_properties: *library.get("pw_properties_new")?,
                        _library: library,
                    })
                }
            }
        }

        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type),*) $(-> $result)? {
                // SAFETY: the caller keeps the rules of the function that it meant to call.
                unsafe { (functions().$name)($($argument),*) }
            }

            // Otherwise the library's calls to its own functions would come here too.
            std::arch::global_asm!(concat!(".hidden ", stringify!($name)));
        )*
    };
}

forward! {
    fn pw_init(count: *mut c_int, arguments: Pointer);
    fn pw_loop_new(properties: Pointer) -> Pointer;
    fn pw_loop_destroy(event_loop: Pointer);
    fn pw_context_new(event_loop: Pointer, properties: Pointer, extra_bytes: usize) -> Pointer;
    fn pw_context_destroy(context: Pointer);
    fn pw_context_connect(context: Pointer, properties: Pointer, extra_bytes: usize) -> Pointer;
    fn pw_core_disconnect(core: Pointer) -> c_int;
    fn pw_proxy_destroy(proxy: Pointer);
    fn pw_proxy_get_type(proxy: Pointer, version: *mut u32) -> *const c_char;
    fn pw_properties_new_dict(dictionary: Pointer) -> Pointer;
    fn pw_properties_set(properties: Pointer, key: *const c_char, value: *const c_char) -> c_int;
    fn pw_properties_get(properties: Pointer, key: *const c_char) -> *const c_char;
    fn pw_properties_free(properties: Pointer);
    fn pw_stream_new(core: Pointer, name: *const c_char, properties: Pointer) -> Pointer;
    fn pw_stream_destroy(stream: Pointer);
    fn pw_stream_add_listener(stream: Pointer, hook: Pointer, events: Pointer, data: Pointer);
    fn pw_stream_connect(stream: Pointer, direction: u32, target: u32, flags: u32, params: Pointer, count: u32) -> c_int;
    fn pw_stream_update_params(stream: Pointer, params: Pointer, count: u32) -> c_int;
    fn pw_stream_get_state(stream: Pointer, error: Pointer) -> c_int;
    fn pw_stream_get_node_id(stream: Pointer) -> u32;
    fn pw_stream_dequeue_buffer(stream: Pointer) -> Pointer;
    fn pw_stream_queue_buffer(stream: Pointer, buffer: Pointer) -> c_int;
    fn pw_stream_trigger_process(stream: Pointer) -> c_int;
    fn pw_stream_flush(stream: Pointer, drain: bool) -> c_int;
}

/// The real function takes any number of keys and values, ended by a null pointer. The crate passes only that.
#[unsafe(no_mangle)]
unsafe extern "C" fn pw_properties_new(first_key: *const c_char) -> Pointer {
    assert!(first_key.is_null(), "further arguments cannot be passed on");
    // SAFETY: a null pointer ends the list.
    unsafe { (functions().new_properties)(first_key) }
}

std::arch::global_asm!(".hidden pw_properties_new");
