# `make install`, `make uninstall`, `make deb` and `make dist`. See docs/installing.md.

PREFIX ?= /usr/local
ROOT = $(DESTDIR)$(PREFIX)
# Debian's zsh looks in one folder under /usr, and in another under any other prefix.
ZSH_DIR = share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)
BASH_DIR := share/bash-completion/completions
DEB_MAINTAINER ?= Unspecified <root@localhost>
DEB := build/xanalyze_$(VERSION)_$(NATIVE_DEBIAN_ARCH).deb
DIST := build/xanalyze-$(VERSION).tar.gz

.PHONY: install uninstall deb dist

install: build/xanalyze $(AGENTS) $(MANUAL)
	install -D -s build/xanalyze "$(ROOT)/bin/xanalyze"
	$(if $(AGENTS),install -D -t "$(ROOT)/lib/xanalyze" $(AGENTS) $(AGENTS:build/xagent-%=build/libxheap-%.so))
	install -D -m 644 -t "$(ROOT)/share/man/man1" build/manual/*.1
	install -D -m 644 build/manual/completion.bash "$(ROOT)/$(BASH_DIR)/xanalyze"
	install -D -m 644 build/manual/completion.zsh "$(ROOT)/$(ZSH_DIR)/_xanalyze"
	install -D -m 644 -t "$(ROOT)/share/doc/xanalyze" README.md
	install -D -m 644 -t "$(ROOT)/share/doc/xanalyze/docs" docs/*.*
	install -D -m 644 -t "$(ROOT)/share/doc/xanalyze/docs/internals" docs/internals/*

uninstall:
	rm -f "$(ROOT)/bin/xanalyze" "$(ROOT)/$(BASH_DIR)/xanalyze" "$(ROOT)/$(ZSH_DIR)/_xanalyze"
	rm -f "$(ROOT)"/share/man/man1/xanalyze.1 "$(ROOT)"/share/man/man1/xanalyze-*.1 "$(ROOT)"/share/man/man1/xagent.1
	rm -rf "$(ROOT)/lib/xanalyze" "$(ROOT)/share/doc/xanalyze"

deb: export DEB_MAINTAINER := $(DEB_MAINTAINER)
deb: build/xanalyze $(AGENTS) $(MANUAL)
	@rm -rf build/deb
	@umask 022 && $(MAKE) -s install DESTDIR=build/deb/debian/xanalyze PREFIX=/usr
	@toolchain/build-deb build/deb $(VERSION) $(DEB)

BUNDLED := musl lz4 libunwind
TAR := tar --sort=name --owner=0 --group=0 --numeric-owner

# With the sources of what is built here, the archive builds offline. toolchain/source looks for them.
dist:
	@rm -rf build/dist && mkdir -p build/dist/toolchain/sources
	@for name in $(BUNDLED); do source=$$(toolchain/source $$name) && $(TAR) -C "$$source" --exclude=.pc --exclude=.git \
		--transform "s,^[.],$$name,S" -czf build/dist/toolchain/sources/$$name.tar.gz . || exit; done
	$(TAR) -czf $(DIST) --transform 's,^,xanalyze-$(VERSION)/,S' --exclude=__pycache__ --exclude=.pytest_cache \
		Makefile README.md .ci .clang-format .clang-tidy .flake8 .gitignore arch common docs host qemu-tests target \
		$(filter-out toolchain/sources,$(wildcard toolchain/*)) -C build/dist toolchain/sources
