fn main() -> std::process::ExitCode {
    rolloutwatch::cli::main()
}
