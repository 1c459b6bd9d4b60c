//! The `softlens` command.

fn main() {
    softlens::main()
}
