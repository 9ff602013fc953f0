need exim4-base:exim4 gridengine-client gridengine-exec:gridengine-exec gridengine-master:gridengine-master
