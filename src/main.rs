/// A vocabulary is a million small allocations, which take the system's allocator a third of a start.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread exists yet. This keeps the download library from reporting on its transfers.
    unsafe { std::env::set_var("HF_XET_TELEMETRY_ENABLED", "0") };
    ruki::cli::run()
}
