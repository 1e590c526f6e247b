# shellcheck shell=bash
# The cache of downloads and third-party builds, which several checkouts may use at once.

# shellcheck disable=SC2034 # For the scripts that source this.
cache=${XANALYZE_BUILD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/xanalyze-build}

# build_once DIR COMMAND...: unless DIR exists, runs COMMAND with an empty folder as its last
# argument, and renames that folder to DIR. So a DIR that exists is whole.
build_once() {
	local dir=$1
	shift
	[[ -d $dir ]] && return
	mkdir -p "$(dirname "$dir")"
	(
		flock 9
		[[ -d $dir ]] && exit
		rm -rf "$dir.partial"
		mkdir "$dir.partial"
		"$@" "$dir.partial"
		mv "$dir.partial" "$dir"
	) 9>"$dir.lock"
}

# quietly COMMAND...: shows the end of COMMAND's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) && return
	tail -n 40 <<<"$output" >&2
	return 1
}

# fingerprint TEXT...: a short name that changes with the texts and with the script that asks.
fingerprint() {
	{ printf '%s\n' "$@" && cat "$0"; } | sha256sum | cut -c1-12
}

# describe_source DIR and describe_compiler CC: what a build from them depends on, for `fingerprint`.
describe_source() {
	echo "$1"
	find -H "$1" -type f -printf '%P %s %T@\n' | sort | sha256sum
}

describe_compiler() {
	echo "$1"
	$1 --version
}

# copy_out DIR DESTINATION: the build folder gets a copy, so that the cache can be deleted at any time.
copy_out() {
	rm -rf "$2"
	mkdir -p "$(dirname "$2")"
	cp -R "$1" "$2"
}
