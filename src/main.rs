//! The `softlens` command.

mod out_of_memory;

#[global_allocator]
static ALLOCATOR: out_of_memory::ExitOnFailure = out_of_memory::ExitOnFailure;

fn main() {
    out_of_memory::catch_other_failures();
    softlens::main()
}
