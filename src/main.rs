fn main() -> std::process::ExitCode {
    tersa::cli::main()
}
