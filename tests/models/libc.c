// Probes of the C library. Calls that share a line have the same model. One whose model denies nothing needs no probe.
#include "headers.h"
#include "probe.h"

// All of it is global, so that no call is folded or dropped.
volatile long n;
volatile double x = 0.7, y = 1e308;
void *volatile p;
char text[4096] = "123456789.25e3 Words, and/more", other[4096] = "words", out[1 << 16], *end, *rest;
wchar_t wide[256] = L"12.5 W\u00f6rter", wide_other[256] = L"w\u00f6rter", wide_out[256], *wide_end;
size_t size = 8;
int number, pair[2], file, numbers[2000];
FILE *stream;
DIR *directory;
locale_t locale;
mbstate_t state;
sigset_t signals;
struct sigaction action;
struct stat status;
struct timespec instant, nothing;
struct termios terminal;
struct iovec vector = {text, 4};
struct sockaddr_storage address;
socklen_t address_size = sizeof address;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
pthread_attr_t attributes;
pthread_key_t key;
sem_t semaphore;
regex_t regex;
jmp_buf jump;
#define ANY(type) ((type *)out)

static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static void nop(void) {}
static void *run(void *argument) { return argument; }

static void prepare(void) {
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  write(pair[1], text, 100);
  file = open("file", O_RDWR | O_CREAT | O_TRUNC, 0600);
  write(file, text, 100);
  stream = fopen("file", "r+");
  locale = newlocale(LC_ALL_MASK, "C.UTF-8", 0);
  sem_init(&semaphore, 0, 2);
}

// Strings
PROBE(n = strlen(text) + strnlen(text, size) + strcmp(text, other) + strspn(text, other) + strcspn(text, other))
PROBE(p = strstr(text, other); p = strpbrk(text, other); p = memmem(text, 100, other, size))
PROBE(p = strcasestr(text, other))
PROBE(strcpy(out, text); strncat(out, text, size); p = stpcpy(out, text); p = stpncpy(out, text, size))
PROBE(memmove(out, text, size); p = mempcpy(out, text, size); p = memccpy(out, text, 'W', size); swab(text, out, size))
PROBE(explicit_bzero(out, size); p = index(text, 'W'); p = rindex(text, 'W'); n = strverscmp(text, other))
PROBE(p = strtok(text, " "); p = strtok_r(other, "r", &rest); p = strsep(&rest, "s"))
PROBE(p = basename(text); p = dirname(text))
PROBE(wcscpy(wide_out, wide); wcsncat(wide_out, wide, size); wmemmove(wide_out, wide, size); p = wcpcpy(wide_out, wide))
PROBE(p = wcstok(wide, L" ", &wide_end); p = wcsstr(wide, wide_other); n = wcslen(wide))
PROBE(p = strdup(text); p = strndup(text, size); p = wcsdup(wide))

// The locale
PROBE(n = strcasecmp(text, other) + strncasecmp_l(text, other, size, locale) + wcscasecmp(wide, wide_other))
PROBE(n = strcoll(text, other) + strcoll_l(text, other, locale) + wcscoll(wide, wide_other))
PROBE(n = strxfrm(out, text, 999) + strxfrm_l(out, text, 999, locale) + wcsxfrm(wide_out, wide, 200))
PROBE(n = isalpha(n) + toupper(n) + iswalpha(0x3b1) + towupper(0x3b1) + iswblank(0x3b1) + iswupper_l(0x3b1, locale))
PROBE(n = iswctype(0x3b1, wctype("alpha")) + towctrans(0x3b1, wctrans("toupper")))
PROBE(n = wcwidth(0x4e00) + wcswidth(wide, size) + mbsinit(&state) + MB_CUR_MAX)
PROBE(p = nl_langinfo(CODESET); p = nl_langinfo(ERA); p = nl_langinfo_l(DAY_1, locale); p = localeconv())
PROBE(p = uselocale(locale))
PROBE(freelocale(locale))
PROBE(p = textdomain("probe"); p = bindtextdomain("probe", "."); p = bind_textdomain_codeset("probe", "UTF-8"))
PROBE(p = getenv("PATH"); p = secure_getenv("PATH"))
PROBE(setenv("PROBE", "1", 1); unsetenv("PROBE"); putenv("PROBE=2"); clearenv())
AFTER(regcomp(&regex, "a(b|c)*", REG_EXTENDED), regfree(&regex))

// Numbers and text
PROBE(n = atoi(text) + strtol(text, &end, 0) + strtoull(text, &end, 16) + strtoimax(text, &end, 10))
PROBE(n = wcstol(wide, &wide_end, 10) + wcstoumax(wide, &wide_end, 10); x = wcstod(wide, &wide_end))
AFTER(memset(text, '7', 60), x = strtod(text, &end) + strtold(text, &end) + strtod_l(text, &end, locale))
PROBE(n = snprintf(out, sizeof out, "%d %s %p %.40f", number, text, p, x))
PROBE(n = sprintf(out, "%2$*1$d", 900, number))
PROBE(n = snprintf(out, sizeof out, "%ls", wide))
PROBE(n = snprintf(out, sizeof out, "%lc", wide[6]))
PROBE(n = snprintf(out, sizeof out, "%m"))
PROBE(n = asprintf(&end, "%s %g", text, x))
PROBE(n = sscanf(text, "%lf %ms", ANY(double), &end))
PROBE(n = sscanf(text, "%ls", wide_out))
PROBE(n = strfmon(out, 99, "%n", x))
PROBE(p = ecvt(x, 9, &number, &number); p = fcvt(x, 9, &number, &number); p = gcvt(x, 9, out))
PROBE(n = div(n, 7).rem + lldiv(n, 7).quot + imaxdiv(n, 7).rem + ffs(n) + a64l(text))
PROBE(n = rand() + random(); srand(1); srandom(1); p = initstate(1, out, 64))
PROBE(x = drand48(); srand48(1); n = lrand48() + jrand48(ANY(unsigned short)) + rand_r(ANY(unsigned)))

// Mathematics
PROBE(x = sin(y) + tan(y) + exp(y) + log(-x) + pow(x, y) + tgamma(x) + erfc(x) + cbrt(x) + fmod(y, x) + sinl(y))
PROBE(x = lgamma(x) + lgamma_r(x, &number) + j0(x) + y1(x) + jn(9, x) + nan(text) + nexttoward(x, y) + significand(x))
PROBE(x = cabs(cpow(x + y * I, x)) + carg(csqrt(x * I)) + creal(cexpf(x * I) * catanh(x * I) / clogl(x * I)))
PROBE(feclearexcept(FE_ALL_EXCEPT); fesetround(FE_UPWARD); feholdexcept(ANY(fenv_t)); feupdateenv(ANY(fenv_t)))

// Sorting and searching
PROBE(qsort(numbers, 40, 32, compare))
PROBE(p = bsearch(&number, numbers, 2000, sizeof *numbers, compare); p = lfind(&number, numbers, &size, 4, compare))
PROBE(p = tsearch(&number, ANY(void *), compare); p = tdelete(&number, ANY(void *), compare))
PROBE(hcreate(9); p = hsearch((ENTRY){text}, ENTER); hdestroy())
PROBE(atexit(nop); at_quick_exit(nop))
PROBE(if (!setjmp(jump)) longjmp(jump, 1))
PROBE(if (!sigsetjmp(jump, 1)) siglongjmp(jump, 1))

// Streams
PROBE(n = feof(stream) + ferror(stream) + fileno(stream); clearerr(stream))
PROBE(flockfile(stream); n = ftrylockfile(stream); funlockfile(stream))
PROBE(n = feof_unlocked(stream) + ferror_unlocked(stream) + fileno_unlocked(stream); clearerr_unlocked(stream))
PROBE(n = __fpending(stream) + __freading(stream) + __fbufsize(stream) + __fsetlocking(stream, FSETLOCKING_QUERY))

// Time
PROBE(n = time(0) + clock() + clock_gettime(CLOCK_MONOTONIC, &instant) + gettimeofday(ANY(struct timeval), 0))
PROBE(n = timespec_get(&instant, TIME_UTC) + clock_getres(CLOCK_REALTIME, &instant) + times(ANY(struct tms)))
PROBE(nanosleep(&nothing, 0); usleep(1); sleep(0); clock_nanosleep(CLOCK_MONOTONIC, 0, &nothing, 0))
PROBE(alarm(0); getitimer(ITIMER_REAL, ANY(struct itimerval)); setitimer(ITIMER_REAL, ANY(struct itimerval), 0))

// Files
PROBE(close(open("file", number)); close(openat(AT_FDCWD, "file", number)); close(creat("made", 0600)))
PROBE(n = read(pair[0], out, size) + pread(file, out, size, 0) + write(file, text, size) + lseek(file, 0, SEEK_SET))
PROBE(n = readv(pair[0], &vector, 1) + writev(file, &vector, 1) + preadv(file, &vector, 1, 0))
PROBE(stat("file", &status); fstatat(AT_FDCWD, "file", &status, 0); statfs(".", ANY(struct statfs)))
PROBE(statvfs(".", ANY(struct statvfs)); fstatvfs(file, ANY(struct statvfs)))
PROBE(access("file", R_OK); faccessat(AT_FDCWD, "file", R_OK, 0); euidaccess("file", R_OK))
PROBE(chmod("file", 0600); fchmodat(AT_FDCWD, "file", 0600, AT_SYMLINK_NOFOLLOW); chown("file", -1, -1))
PROBE(mkdirat(AT_FDCWD, "d", 0700); renameat(AT_FDCWD, "d", AT_FDCWD, "e"); remove("e"))
PROBE(symlink("file", "link"); n = readlink("link", out, size); unlinkat(AT_FDCWD, "link", 0))
PROBE(utimensat(AT_FDCWD, "file", 0, 0); futimens(file, 0); futimes(file, 0); truncate("file", 9))
PROBE(posix_fallocate(file, 0, 999); posix_fadvise(file, 0, 0, 0); fsync(file); sendfile(pair[1], file, 0, 1))
PROBE(flock(file, LOCK_EX); lockf(file, F_LOCK, 0); fcntl(file, F_GETFL))
PROBE(pipe(pair); pipe2(pair, 0); dup3(file, 99, 0); ioctl(file, FIONREAD, &number); n = isatty(file))
AFTER(strcpy(out, "fileXXXXXX"), close(mkstemp(out)))
AFTER(strcpy(out, "directoryXXXXXX"), p = mkdtemp(out))
AFTER(directory = opendir("."), n = dirfd(directory))
PROBE(n = getrandom(out, size, 0) + getentropy(out, size))
PROBE(tcgetattr(file, &terminal); tcflush(file, TCIFLUSH); n = tcgetpgrp(file))
PROBE(cfmakeraw(&terminal); cfsetspeed(&terminal, B9600); n = cfgetospeed(&terminal); p = ctermid(out))
PROBE(poll(ANY(struct pollfd), size, 0); ppoll(ANY(struct pollfd), size, &nothing, 0))
PROBE(FD_SET(file, ANY(fd_set)); select(file + 1, ANY(fd_set), 0, 0, 0))
PROBE(epoll_wait(epoll_create1(0), ANY(struct epoll_event), 1, 0); eventfd_write(eventfd(0, 0), 1))
PROBE(n = inotify_add_watch(inotify_init1(0), "file", IN_OPEN) + timerfd_create(CLOCK_MONOTONIC, 0))

// Memory and processes
AFTER(p = mmap(0, 4096, PROT_READ, MAP_PRIVATE, file, 0), mprotect(p, 1, 0); madvise(p, 1, 0); msync(p, 1, MS_ASYNC))
AFTER(p = mmap(0, 4096, PROT_READ, MAP_PRIVATE, file, 0), munmap(p, 4096))
PROBE(n = getpid() + getuid() + gettid() + getpgrp() + getsid(0) + getgroups(size, ANY(gid_t)) + getdtablesize())
PROBE(getrlimit(RLIMIT_STACK, ANY(struct rlimit)); getrusage(RUSAGE_SELF, ANY(struct rusage)))
PROBE(n = getpagesize() + getauxval(AT_PAGESZ) + SIGRTMIN + CPU_COUNT(ANY(cpu_set_t)) + sched_getcpu())
PROBE(sched_getaffinity(0, sizeof(cpu_set_t), ANY(cpu_set_t)); n = sched_get_priority_max(SCHED_FIFO))
PROBE(sched_yield())
PROBE(uname(ANY(struct utsname)); gethostname(out, size); getloadavg(ANY(double), 3); n = confstr(_CS_PATH, out, size))
PROBE(n = sysconf(_SC_NPROCESSORS_ONLN) + sysconf(_SC_NPROCESSORS_CONF) + sysconf(_SC_NGROUPS_MAX))
PROBE(setuid(getuid()))
PROBE(n = waitpid(-1, &number, WNOHANG))
PROBE(execl("./absent", "absent", (char *)0); execvp("attrium-absent-program", ANY(char *)))
PROBE(posix_spawnattr_init(ANY(posix_spawnattr_t)); posix_spawnattr_setsigmask(ANY(posix_spawnattr_t), &signals))
PROBE(posix_spawn_file_actions_addopen(ANY(posix_spawn_file_actions_t), 3, "file", 0, 0))
PROBE(pthread_atfork(0, 0, 0))
PROBE(n = setlogmask(1))

// Signals
PROBE(sigfillset(&signals); sigdelset(&signals, SIGINT); n = sigismember(&signals, SIGINT); sigpending(&signals))
PROBE(sigprocmask(SIG_BLOCK, &signals, 0); pthread_sigmask(SIG_SETMASK, &signals, 0); sigaltstack(0, ANY(stack_t)))
PROBE(sigaction(SIGUSR1, 0, &action); siginterrupt(SIGUSR1, 1))
PROBE(signal(SIGUSR1, SIG_IGN); raise(SIGUSR1))
PROBE(kill(getpid(), 0))
PROBE(pthread_kill(pthread_self(), 0))
PROBE(sigtimedwait(&signals, 0, &nothing))

// Sockets
PROBE(number = socket(AF_UNIX, SOCK_STREAM, 0); listen(number, 1); accept(file, 0, 0); shutdown(pair[0], SHUT_WR))
PROBE(getsockname(pair[0], (void *)&address, &address_size); bind(pair[0], (void *)&address, address_size))
PROBE(connect(pair[0], (void *)&address, address_size); setsockopt(pair[0], SOL_SOCKET, SO_KEEPALIVE, &number, 4))
PROBE(n = send(pair[0], text, size, 0) + recv(pair[0], out, size, 0) + recvfrom(pair[0], out, size, 0, 0, 0))
PROBE(n = sendmsg(pair[0], ANY(struct msghdr), 0) + recvmsg(pair[0], ANY(struct msghdr), MSG_DONTWAIT))
PROBE(n = inet_pton(AF_INET6, "::1", &address) + inet_addr("1.2.3.4") + inet_aton("1.2.3.4", ANY(struct in_addr)))
PROBE(p = (void *)inet_ntop(AF_INET6, text, out, 99); p = inet_ntoa(*ANY(struct in_addr)); p = ether_ntoa((void *)text))

// The loader
PROBE(p = dlsym(RTLD_DEFAULT, "strlen"); p = dlsym(RTLD_DEFAULT, "absent"))
PROBE(n = dladdr(nop, ANY(Dl_info)))

// Threads
PROBE(pthread_create(ANY(pthread_t), 0, run, 0))
AFTER(pthread_create(ANY(pthread_t), 0, run, 0), pthread_join(*ANY(pthread_t), 0))
AFTER(pthread_create(ANY(pthread_t), 0, run, 0), pthread_detach(*ANY(pthread_t)))
PROBE(pthread_once(ANY(pthread_once_t), nop); call_once((once_flag *)numbers, nop))
PROBE(pthread_mutex_timedlock(&mutex, &nothing); pthread_cond_timedwait(&condition, &mutex, &nothing))
PROBE(pthread_rwlock_timedrdlock(&rwlock, &nothing); pthread_cond_broadcast(&condition); sem_trywait(&semaphore))
AFTER(pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex); pthread_mutex_destroy(&mutex))
AFTER(pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock); pthread_rwlock_destroy(&rwlock))
PROBE(pthread_mutex_init(&mutex, 0); pthread_cond_init(&condition, 0))
PROBE(pthread_barrier_init(ANY(pthread_barrier_t), 0, 1))
PROBE(pthread_cond_destroy(&condition))
PROBE(sem_post(&semaphore); sem_getvalue(&semaphore, &number); sem_destroy(&semaphore))
PROBE(pthread_attr_init(&attributes))
PROBE(pthread_attr_setstacksize(&attributes, 1 << 20); pthread_attr_getguardsize(&attributes, &size))
PROBE(pthread_attr_destroy(&attributes))
PROBE(pthread_mutexattr_setpshared(ANY(pthread_mutexattr_t), 1); pthread_condattr_setclock(ANY(pthread_condattr_t), 1))
PROBE(pthread_mutexattr_setprotocol(ANY(pthread_mutexattr_t), PTHREAD_PRIO_INHERIT))
PROBE(pthread_mutexattr_setrobust(ANY(pthread_mutexattr_t), PTHREAD_MUTEX_ROBUST))
PROBE(pthread_key_create(&key, 0); pthread_key_delete(key))
AFTER(for (int i = 0; i < 40; i++) pthread_key_create(&key, 0), pthread_setspecific(key, text))
PROBE(p = pthread_getspecific(key); pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &number); pthread_testcancel())
PROBE(pthread_setname_np(pthread_self(), "probe"); pthread_getname_np(pthread_self(), out, 99))
PROBE(pthread_getschedparam(pthread_self(), &number, ANY(struct sched_param)))
PROBE(pthread_setschedparam(pthread_self(), SCHED_OTHER, ANY(struct sched_param)))
PROBE(pthread_getaffinity_np(pthread_self(), sizeof(cpu_set_t), ANY(cpu_set_t)))
PROBE(mtx_init(ANY(mtx_t), mtx_plain); cnd_init((cnd_t *)numbers); mtx_destroy(ANY(mtx_t)))

#ifdef __GLIBC__
struct wide_atomic { long words[4]; } wide_atomic, wide_value;
PROBE(__atomic_load(&wide_atomic, &wide_value, __ATOMIC_SEQ_CST))
PROBE(n = strfromd(out, 99, "%g", x); x = nextup(x) + fmaxmag(x, y))
PROBE(p = (void *)sigdescr_np(SIGINT); p = (void *)strerrorname_np(EIO); p = (void *)gnu_get_libc_version())
AFTER(size = sizeof "words", n = argz_count(other, size); p = envz_get(other, size, "a"))
PROBE(n = argz_create_sep(text, ' ', &end, &size))
PROBE(qsort_r(numbers, 40, 32, (void *)compare, 0))
PROBE(n = statx(AT_FDCWD, "file", 0, 0, ANY(struct statx)) + lchmod("file", 0600) + close_range(90, 99, 0))
#endif
