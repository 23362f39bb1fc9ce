# Bash completion for bmod. The flags come from its own help.
_bmod() {
  local word=${COMP_WORDS[COMP_CWORD]} action=${COMP_WORDS[1]} words=
  [[ $action =~ ^(run|check|repl|batch|lsp|help)$ ]] || action=run
  if [[ ${COMP_WORDS[COMP_CWORD - 1]} == --method ]]; then
    words="auto conjugate enumeration quadrature simulation importance mcmc smc latent laplace"
  elif [[ $word == -* ]]; then
    words=$("$1" "$action" --help | sed '/^Examples/,$d' | grep -o -- '--[a-z-]*')
  elif [[ $action == help && $COMP_CWORD -gt 1 ]]; then
    words=$(for topic in distributions questions functions; do echo $topic; "$1" help $topic | sed 's/.*://'; done)
  elif ((COMP_CWORD == 1)); then
    words="run check repl batch lsp help"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _bmod bmod
