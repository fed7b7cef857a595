find_package(Threads REQUIRED)
rein_module(fetch rein_config rein_net Threads::Threads)
