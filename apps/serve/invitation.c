#include "serve/invitation.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <poll.h>

#include "base/clock.h"
#include "base/text.h"

enum { LINKS_SHOWN = 6 };

static void print_link(const struct invitation *invitation, const char *host, const char *port,
                       const char *code)
{
    fprintf(stderr,
            strchr(host, ':') ? "  http%s://[%s]:%s/#code=%s\n" : "  http%s://%s:%s/#code=%s\n",
            invitation->is_secure ? "s" : "", host, port, code);
}

/* A phone needs one of the machine's own addresses. Those of one link alone cannot go in a URL. */
static void print_each_address(const struct invitation *invitation, int family, const char *port,
                               const char *code)
{
    struct ifaddrs *all = NULL;
    size_t shown = 0;
    getifaddrs(&all);
    for (const struct ifaddrs *it = all; it && shown < LINKS_SHOWN; it = it->ifa_next) {
        char host[NI_MAXHOST];
        if (it->ifa_addr && it->ifa_addr->sa_family == family && it->ifa_flags & IFF_RUNNING &&
            getnameinfo(it->ifa_addr,
                        family == AF_INET ? sizeof(struct sockaddr_in)
                                          : sizeof(struct sockaddr_in6),
                        host, sizeof host, NULL, 0, NI_NUMERICHOST) == 0 &&
            !strchr(host, '%')) {
            print_link(invitation, host, port, code);
            shown++;
        }
    }
    if (all)
        freeifaddrs(all);
    if (!shown)
        print_link(invitation, "localhost", port, code);
}

/* To read the terminal from there would stop the whole server. */
static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void invite(const struct invitation *invitation)
{
    struct sockaddr_storage address = { 0 };
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(invitation->listener, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    scoped(memory) char *code = signin_new_code(invitation->signins, invitation->token);
    bool offers_more = invitation->hears_enter && !is_in_background();
    fprintf(stderr, "Open the page with this link. It works once, within %d minutes.%s\n",
            CODE_MINUTES, offers_more ? " Enter gives a new one." : "");
    if (text_among(host, "0.0.0.0 ::"))
        print_each_address(invitation, address.ss_family, port, code);
    else
        print_link(invitation, host, port, code);
}

void invitation_begin(struct invitation *invitation)
{
    if (!isatty(STDERR_FILENO))
        return;
    invitation->hears_enter = isatty(STDIN_FILENO);
    invite(invitation);
}

int invitation_wait(struct invitation *invitation, const struct cancel *cancel, double seconds,
                    struct error *err)
{
    if (!invitation->hears_enter || is_in_background())
        return cancel_sleep(cancel, seconds, err);
    struct pollfd keys = { STDIN_FILENO, POLLIN, 0 };
    int ready = cancel_poll(cancel, &keys, 1, clock_now() + seconds, err);
    if (ready <= 0 || is_in_background())
        return ready < 0 ? -1 : 0;
    char line[256];
    ssize_t length = read(STDIN_FILENO, line, sizeof line);
    if (length > 0 && memchr(line, '\n', (size_t)length))
        invite(invitation);
    else if (keys.revents != POLLIN || (length < 0 && errno != EINTR && errno != EAGAIN))
        invitation->hears_enter = false; /* the terminal has gone */
    return 0;
}
