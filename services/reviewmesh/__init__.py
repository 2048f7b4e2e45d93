"""An independent review gate for the work of AI agents. The command line is the public interface."""
